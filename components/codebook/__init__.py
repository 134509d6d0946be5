"""The semantic IDs that quantize item vectors."""
