"""What a version counts, where the network learns: trend, popularity and co-occurrence."""

from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from ..arrays import Floats, Ints, changes, run_starts
from ..data.dataset import Dataset
from ..data.histories import Events
from ..data.times import DAY
from ..data.trend import SMOOTHING, decayed_counts, fit_half_life

_REACH = 20
_NEIGHBOURS = 64


class ItemCounts(NamedTuple):
    popularity: Tensor
    """[items], as are the two trends."""
    trend: Tensor
    quick_trend: Tensor
    neighbours: Tensor
    """[2, items, most]: the items chosen close in time to each item, ever and lately."""
    closeness: Tensor
    """[2, items, most], with 0 as padding."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        clicked, n_items = data.events.label == 1, len(data.items)
        clicks, user = data.events[clicked], data.user[clicked]
        half_life = fit_half_life(clicks, n_items)
        lives = (np.inf, half_life, half_life / 4)
        counts = [decayed_counts(clicks, n_items, life) for life in lives]
        tables = [_neighbours(clicks, user, counts[at], lives[at]) for at in (0, 1)]
        neighbours, closeness = (
            torch.from_numpy(np.stack(part)) for part in zip(*tables, strict=True)
        )
        popularity, trend, quick_trend = (torch.from_numpy(count).float() for count in counts)
        return cls(popularity, trend, quick_trend, neighbours, closeness)

    def with_unseen(self, n_more: int) -> "ItemCounts":
        """With more items, which have no events."""
        return ItemCounts(
            *(F.pad(part, (0, 0, 0, n_more)[-2 * min(part.ndim, 2) :]) for part in self)
        )


def _neighbours(
    clicks: Events, user: Ints, counts: Floats, half_life: float
) -> tuple[Ints, Floats]:
    shape = (len(counts), len(counts))
    together = sparse.csr_array(shape, dtype=np.float32)
    for distance in range(1, _REACH + 1):
        first = np.flatnonzero(user[:-distance] == user[distance:])
        first = first[clicks.item[first] != clicks.item[first + distance]]
        earlier, later = clicks[first], clicks[first + distance]
        weights = distance**-0.25 / np.sqrt(1 + (later.time - earlier.time) / DAY)
        weights *= np.exp2((later.time - clicks.time.max()) / half_life)
        together += sparse.csr_array(
            (weights.astype(np.float32), (earlier.item, later.item)), shape
        )
    pairs = (together + together.T).tocoo()
    strength = pairs.data / np.sqrt(
        (counts[pairs.row] + SMOOTHING) * (counts[pairs.col] + SMOOTHING)
    )
    order = np.lexsort((-strength, pairs.row))
    item = pairs.row[order].astype(np.int64)
    rank = np.arange(len(item)) - run_starts(changes(item))
    top = rank < _NEIGHBOURS
    neighbours = np.zeros((len(counts), _NEIGHBOURS), dtype=np.int64)
    closeness = np.zeros(neighbours.shape, dtype=np.float32)
    neighbours[item[top], rank[top]] = pairs.col[order][top]
    closeness[item[top], rank[top]] = strength[order][top]
    return neighbours, closeness
