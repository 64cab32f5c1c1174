"""From a tracked face to its label: the sliding window, voting and smoothing."""
