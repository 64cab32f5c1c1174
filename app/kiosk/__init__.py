"""Headless, live recognition that publishes its results."""
