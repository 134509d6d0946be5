"""The science, as plain functions and torch modules. Nothing here needs a workspace."""
