"""The shipped model, and the commands that make and score it."""
