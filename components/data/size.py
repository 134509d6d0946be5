"""Where a catalogue stops being small."""

LARGE_CATALOGUE = 50_000


def is_large(n_items: int) -> bool:
    """Whether a step or a request should touch only some of the items."""
    return n_items > LARGE_CATALOGUE
