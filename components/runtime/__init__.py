"""The process and its machine: cores, files, progress and library settings."""
