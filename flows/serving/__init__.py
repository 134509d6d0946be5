"""Loaded versions, for a server, a batch or the dashboard."""
