"""The time part of a semantic ID: a code for the gap since the user's previous event."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Floats, Ints
from ..data.times import SECOND, weekday

FIRST_EVENT, ZERO_GAP = 0, 1
_DECADES = 9  # from a second to thirty years
_MIN_EVENTS = 20


@dataclass(frozen=True)
class TimeCodes:
    """Log-spaced gap buckets, hours and weekdays.

    One that training rarely saw takes the code of the nearest that it did, so a request years
    after the log, or at noon on a log of whole days, never meets an untrained embedding.
    """

    edges: Floats
    gap_codes: Ints
    hour_codes: Ints
    weekday_codes: Ints

    @classmethod
    def fit(cls, gaps: Ints, hours: Ints, per_decade: int) -> Self:
        steps = np.arange(_DECADES * per_decade + 1) / per_decade
        edges = np.concatenate([[0.5], SECOND * 10**steps])
        gap_codes = _nearest_common(np.searchsorted(edges, gaps), len(edges) + 1) + ZERO_GAP
        return cls(
            edges, gap_codes, _nearest_common(hours % 24, 24), _nearest_common(weekday(hours), 7)
        )

    @property
    def n_gap_codes(self) -> int:
        return len(self.gap_codes) + ZERO_GAP

    def gap(self, gaps: Ints) -> Ints:
        return self.gap_codes[np.searchsorted(self.edges, gaps)]

    def hour(self, hours: Ints) -> Ints:
        return self.hour_codes[hours % 24]

    def weekday(self, hours: Ints) -> Ints:
        return self.weekday_codes[weekday(hours)]


def _nearest_common(buckets: Ints, size: int) -> Ints:
    counts = np.bincount(buckets, minlength=size)
    common = np.flatnonzero(counts >= min(_MIN_EVENTS, counts.max()))
    nearest: Ints = common[np.abs(np.arange(size)[:, None] - common).argmin(axis=1)]
    return nearest
