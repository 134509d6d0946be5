"""The processes that stages run in, their launchers and their environment."""
