"""Where results go: the rows that all outputs share, files, and the sinks that stream them."""
