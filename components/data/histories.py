"""Histories as spans of one shared event array: none is ever copied out for each row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Bools, Ints


@dataclass(frozen=True)
class Events:
    """Parallel arrays of any one shape. An item of -1 is not in the catalogue."""

    item: Ints
    time: Ints
    hour: Ints
    """Wall-clock hours since 1970."""
    label: Ints
    context: Ints | None = None
    """With one more axis, for the codes of the context columns. Only the ranker reads it."""

    def __getitem__(self, index: Ints | Bools) -> "Events":
        context = None if self.context is None else self.context[index]
        return Events(
            self.item[index], self.time[index], self.hour[index], self.label[index], context
        )


@dataclass(frozen=True)
class Queries:
    """TimeBuckets at which to predict. Query i has the history `events[start[i]:end[i]]`.

    Training, evaluation and requests all reach the models in this form.
    """

    events: Events
    start: Ints
    end: Ints
    time: Ints
    hour: Ints

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Ints | slice) -> "Queries":
        return Queries(
            self.events, self.start[rows], self.end[rows], self.time[rows], self.hour[rows]
        )

    @property
    def lengths(self) -> Ints:
        return self.end - self.start

    def positives(self, n_items: int) -> Self:
        """The same queries, with only the clicks on the first `n_items` items as history."""
        events = self.events
        keep = (events.label == 1) & (events.item >= 0) & (events.item < n_items)
        kept_before = np.concatenate([[0], np.cumsum(keep)])
        return replace(
            self, events=events[keep], start=kept_before[self.start], end=kept_before[self.end]
        )

    def latest(self, most: int) -> tuple[Events, Bools]:
        """The newest events of each history as [queries, length], and which of them are real.

        Padding comes first, so the last column holds the newest event. There is always a column.
        """
        length = min(most, int(self.lengths.max(initial=1)))
        index = self.end[:, None] + np.arange(-length, 0)
        real = index >= self.start[:, None]
        if not real.any():
            zeros = np.zeros_like(index)
            return Events(zeros, zeros, zeros, zeros), real
        return self.events[np.where(real, index, index.max())], real
