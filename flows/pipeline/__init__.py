"""The DVC graph, its stages, and the one adapter to DVC."""
