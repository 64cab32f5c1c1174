"""What people touch: the command line, the window, the kiosk and their outputs."""
