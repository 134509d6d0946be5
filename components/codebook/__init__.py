"""Item vectors, and the semantic IDs that quantize them."""
