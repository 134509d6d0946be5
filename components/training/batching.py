"""Shuffled batches of rows with histories of similar length."""

import numpy as np

from ..arrays import Ints, changes


def shuffled_batches(
    lengths: Ints, targets: Ints, batch_size: int, random: np.random.Generator
) -> list[Ints]:
    """Batches of about `batch_size` targets, given each row's length and number of targets."""
    # The noise mixes nearby lengths, and changes the batches from one epoch to the next.
    order = np.argsort((lengths + 1) * random.uniform(1, 1.3, len(lengths)))
    batch_number = (np.cumsum(targets[order]) - 1) // batch_size
    batches = np.split(order, np.flatnonzero(changes(batch_number))[1:])
    return [batches[number] for number in random.permutation(len(batches))]


def with_replay(times: Ints, since: int | None, random: np.random.Generator) -> Ints:
    """The rows from `since` on, and as many earlier ones, so that a refresh does not forget."""
    if since is None:
        return np.arange(len(times))
    new, old = np.flatnonzero(times >= since), np.flatnonzero(times < since)
    return np.concatenate([new, random.permutation(old)[: len(new)]])
