"""Held-out next-item targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...data.catalog import recommendable
from ...data.dataset import Dataset
from ...data.histories import Queries

_MIN_IN_GROUP = 50


@dataclass(frozen=True)
class Targets:
    queries: Queries
    """Their histories hold positives only."""
    item: Ints
    rows: Ints
    """Each target's row in the dataset."""

    @classmethod
    def since(cls, data: Dataset, cutoff: int, most: int) -> Self:
        """The positives from `cutoff` on that follow an earlier one: all, or a fixed sample.

        One on an item that may not be recommended is no target, since no list could hold it.
        """
        queries = data.queries(same_time=True).positives(len(data.items))
        eligible = (data.events.label == 1) & (queries.lengths > 0)
        if (allowed := recommendable(data.items)) is not None:
            eligible &= allowed[data.events.item]
        # Zero-gap targets may count half, however few they are, so no user may own those either.
        rows = data.sample_since(cutoff, most, eligible, apart=_is_zero_gap(queries))
        return cls(queries[rows], data.events.item[rows], rows)

    @property
    def zero_gap(self) -> Bools:
        return _is_zero_gap(self.queries)

    @property
    def balanced_weights(self) -> Floats:
        """Weights, 1 on average, under which zero-gap and later targets count half each.

        In a log of baskets nearly every target is zero-gap, and a plain mean would ignore return
        visits. A group too small to measure gets no extra weight.
        """
        zero_gap = self.zero_gap
        n_zero, n_later = int(zero_gap.sum()), int((~zero_gap).sum())
        if min(n_zero, n_later) < _MIN_IN_GROUP:
            return np.ones(len(zero_gap))
        half = len(zero_gap) / 2
        return np.where(zero_gap, half / n_zero, half / n_later)


def _is_zero_gap(queries: Queries) -> Bools:
    same: Bools = queries.events.time[queries.end - 1] == queries.time
    return same
