"""Sparing the garbage collector from libraries' objects, which cost it a quarter of each import."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def exempt_from_collection() -> Iterator[None]:
    """Nothing made in the block is ever searched for cycles, here or in a fork."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_seldom() -> None:
    """For a process that does one job and ends."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
