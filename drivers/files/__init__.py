"""Videos, folders of frames, single pictures and text."""
