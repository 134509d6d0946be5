"""Watching a feed: checks that stop a run, drift, and alarms."""
