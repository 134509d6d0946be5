"""The folder, its settings, its locks and its upgrades."""
