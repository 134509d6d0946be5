"""Where events come from: files, databases, snapshots and public data."""
