"""Training the face network, with PyTorch. Only `make model` needs this."""
