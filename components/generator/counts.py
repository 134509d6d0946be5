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
_ITEMS_AT_ONCE = 4096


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
            torch.as_tensor(np.stack(part)) for part in zip(*tables, strict=True)
        )
        popularity, trend, quick_trend = (torch.as_tensor(count).float() for count in counts)
        return cls(popularity, trend, quick_trend, neighbours, closeness)

    def with_unseen(self, n_more: int) -> "ItemCounts":
        """With more items, which have no events."""
        return ItemCounts(
            *(F.pad(part, (0, 0, 0, n_more)[-2 * min(part.ndim, 2) :]) for part in self)
        )


def _neighbours(
    clicks: Events, user: Ints, counts: Floats, half_life: float
) -> tuple[Ints, Floats]:
    together, scale = _together(clicks, user, len(counts), half_life), (counts + SMOOTHING) ** -0.5
    neighbours = np.zeros((len(counts), _NEIGHBOURS), dtype=np.int64)
    closeness = np.zeros(neighbours.shape, dtype=np.float32)
    for first in range(0, len(counts), _ITEMS_AT_ONCE):
        pairs = together[first : first + _ITEMS_AT_ONCE].tocoo()
        item = pairs.row.astype(np.int64) + first
        strength = (pairs.data * scale[item] * scale[pairs.col]).astype(np.float32)
        # Positive floats sort as their bits do, so one key orders by item and then by strength.
        order = np.argsort((item << 32) - strength.view(np.int32), kind="stable")
        rank = np.arange(len(item)) - run_starts(changes(item))
        top = rank < _NEIGHBOURS
        neighbours[item[top], rank[top]] = pairs.col[order[top]]
        closeness[item[top], rank[top]] = strength[order[top]]
    return neighbours, closeness


def _together(clicks: Events, user: Ints, n_items: int, half_life: float) -> sparse.csr_array:
    shape, item, time = (n_items, n_items), clicks.item.astype(np.int32), clicks.time
    together = sparse.csr_array(shape, dtype=np.float32)
    recency = np.exp2((time - time.max()) / half_life)
    for distance in range(1, _REACH + 1):
        earlier = np.flatnonzero(
            (user[:-distance] == user[distance:]) & (item[:-distance] != item[distance:])
        )
        later = earlier + distance
        weights = (
            distance**-0.25 * recency[later] / np.sqrt(1 + (time[later] - time[earlier]) / DAY)
        )
        pairs = item[earlier], item[later]
        together += sparse.csr_array((weights.astype(np.float32), pairs), shape)
    return (together + together.T).tocsr()
