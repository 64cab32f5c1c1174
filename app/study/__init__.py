"""A study: from a table of stimulus times to each participant's means and the group's curves."""
