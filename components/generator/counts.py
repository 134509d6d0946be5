"""What a version counts, where the network learns: trend, popularity and co-occurrence."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..arrays import Ints, changes, run_starts
from ..data.dataset import Dataset
from ..data.histories import Events
from ..data.trend import decayed_counts, fit_half_life

_REACH = 10
_NEIGHBOURS = 50


class ItemCounts(NamedTuple):
    popularity: Tensor
    """[items], as are the two trends."""
    trend: Tensor
    quick_trend: Tensor
    neighbours: Tensor
    """[items, most]: the items that users chose most often near each item."""
    closeness: Tensor
    """[items, most], with 0 as padding."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        clicked, n_items = data.events.label == 1, len(data.items)
        clicks = data.events[clicked]
        half_life = fit_half_life(clicks, n_items)
        counts = (
            decayed_counts(clicks, n_items, life) for life in (np.inf, half_life, half_life / 4)
        )
        popularity, trend, quick_trend = (torch.from_numpy(count).float() for count in counts)
        return cls(
            popularity, trend, quick_trend, *_neighbours(clicks, data.user[clicked], n_items)
        )


def _neighbours(clicks: Events, user: Ints, n_items: int) -> tuple[Tensor, Tensor]:
    together = sparse.csr_array((n_items, n_items), dtype=np.float32)
    for distance in range(1, _REACH + 1):
        earlier, later = clicks.item[:-distance], clicks.item[distance:]
        paired = (user[:-distance] == user[distance:]) & (earlier != later)
        weights = np.full(paired.sum(), distance**-0.5, dtype=np.float32)
        together += sparse.csr_array((weights, (earlier[paired], later[paired])), together.shape)
    pairs = (together + together.T).tocoo()
    popularity = np.bincount(clicks.item, minlength=n_items)
    strength = pairs.data / np.sqrt(popularity[pairs.row] * popularity[pairs.col])
    order = np.lexsort((-strength, pairs.row))
    item = pairs.row[order].astype(np.int64)
    rank = np.arange(len(item)) - run_starts(changes(item))
    top = rank < _NEIGHBOURS
    neighbours = np.zeros((n_items, _NEIGHBOURS), dtype=np.int32)
    closeness = np.zeros((n_items, _NEIGHBOURS), dtype=np.float32)
    neighbours[item[top], rank[top]] = pairs.col[order][top]
    closeness[item[top], rank[top]] = strength[order][top]
    return torch.from_numpy(neighbours), torch.from_numpy(closeness)
