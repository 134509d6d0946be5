"""Events as keys and times, and pairing them up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Ints
from .feedback import Row
from .times import SECOND

_SECONDS_BITS, _LABEL_BIT = 34, 62


class Window(NamedTuple):
    """The least and the most by which an export's time may follow the service's, in seconds."""

    low: int
    high: int

    def moved(self, seconds: int) -> "Window":
        return Window(self.low + seconds, self.high + seconds)

    def widened(self, seconds: int) -> "Window":
        return Window(self.low - seconds, self.high + seconds)


@dataclass(frozen=True)
class Stamps:
    """Parallel arrays. In `first` and `last`, the key stands above the bits of the second.

    So one sorted array finds the events of a user and item within any span of time.
    """

    first: Ints
    last: Ints
    """Of the event's click or purchase."""
    time: Ints
    label: Ints
    user: Ints

    @classmethod
    def of(
        cls, key: Ints, time: Ints, label: Ints, last: Ints | None = None, user: Ints | None = None
    ) -> Self:
        """A key stands for a user and an item. Without `user`, the events are all one user's."""
        first = (key << _SECONDS_BITS) + time // SECOND
        ends = first if last is None else (key << _SECONDS_BITS) + last // SECOND
        return cls(first, ends, time, label, np.zeros_like(key) if user is None else user)

    @classmethod
    def of_rows(cls, rows: Sequence[Row], key: Ints, user: Ints | None = None) -> Self:
        time, label = np.array([r.time for r in rows]), np.array([r.label for r in rows])
        return cls.of(key, time, label, np.array([r.last_time for r in rows]), user)

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: Ints) -> "Stamps":
        columns = self.first, self.last, self.time, self.label, self.user
        return Stamps(*(column[rows] for column in columns))

    def by_label(self) -> "Stamps":
        """Sorted, and with the label as a part of the key."""
        bit = self.label << _LABEL_BIT
        apart = replace(self, first=self.first + bit, last=self.last + bit)
        return apart[apart.first.argsort(kind="stable")]


def spans(points: Ints, low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Where the sorted points between each low and high begin and end."""
    return points.searchsorted(low), points.searchsorted(high, side="right")


def one_to_one(points: Ints, low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Each range, in order, takes the first free point within it. Returns the places of both."""
    start, end = spans(points, low, high)
    ranges = np.flatnonzero(start < end)
    start, end = start[ranges], end[ranges]
    if (start[1:] > start[:-1]).all():
        return ranges, start
    taken, free = [], 0
    for first, stop in zip(start.tolist(), end.tolist(), strict=True):
        place = max(first, free)
        if place < stop:
            free = place + 1
        taken.append(place)
    places = np.array(taken)
    return ranges[places < end], places[places < end]
