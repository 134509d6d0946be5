"""Names for the NumPy array types, and the ragged-array helpers that go with them."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
_MAPPED_FROM_BYTES = 1 << 25


def mapped(values: Ints) -> Ints:
    """A large array moves to a temporary file, whose pages the system may drop and read again."""
    if values.nbytes < _MAPPED_FROM_BYTES:
        return values
    with TemporaryFile() as file:
        file.write(np.ascontiguousarray(values).data)
        file.flush()
        return np.asarray(np.memmap(file, values.dtype, "r+", shape=values.shape))


def run_starts(is_new: Bools) -> Ints:
    """For each row, the index at which its run began. `is_new` marks the first row of each run."""
    return np.maximum.accumulate(np.where(is_new, np.arange(len(is_new)), 0))


def changes(values: Ints) -> Bools:
    """Whether each value differs from the one before it. The first always does."""
    return np.diff(values, prepend=values[:1] - 1).astype(bool)


def sum_by(index: Ints, values: Floats | Ints, size: int = 0) -> Floats:
    """The sum of the values at each index."""
    return np.asarray(np.bincount(index, values, size), dtype=float)


def similar_lengths(lengths: Ints, size: int) -> Iterator[Ints]:
    """Row numbers in batches of at most `size`, shortest rows first, so that padding is small."""
    order = np.argsort(lengths, kind="stable")
    return (order[first : first + size] for first in range(0, len(order), size))


def ranks_of(targets: Ints, lists: Ints) -> Floats:
    """Each target's place in its list, from 1, or infinity. Only the exact item is a hit."""
    found = lists == targets[:, None]
    return np.where(found.any(axis=1), found.argmax(axis=1) + 1, np.inf)
