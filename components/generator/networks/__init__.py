"""The networks that read a history, and their parts."""
