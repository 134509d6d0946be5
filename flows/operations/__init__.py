"""Keeping a workspace healthy: alarms, backups, and freeing or forgetting data."""
