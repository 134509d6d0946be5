"""What a version counts, where the network learns: trend, popularity and co-occurrence."""

from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...data.dataset import Dataset
from ...data.trend import decayed_counts, fit_half_life, without_silences
from .neighbours import Neighbours

_DECAYED = ("popularity", "trend", "quick_trend")


class ItemCounts(NamedTuple):
    popularity: Tensor
    """[items], as are the two trends."""
    trend: Tensor
    quick_trend: Tensor
    neighbours: Neighbours
    """Two tables: ever, and lately."""

    @classmethod
    def of(cls, data: Dataset) -> Self:
        clicked, n_items = data.events.label == 1, len(data.items)
        clicks, user = without_silences(data.events[clicked]), data.user[clicked]
        half_life = fit_half_life(clicks, n_items)
        lives = (np.inf, half_life, half_life / 4)
        counts = [decayed_counts(clicks, n_items, life) for life in lives]
        neighbours = Neighbours.among(clicks, user, [(counts[at], lives[at]) for at in (0, 1)])
        popularity, trend, quick_trend = (torch.as_tensor(count).float() for count in counts)
        return cls(popularity, trend, quick_trend, neighbours)

    def with_unseen(self, n_more: int) -> "ItemCounts":
        """With more items, which have no events."""
        popularity, trend, quick_trend = (F.pad(count, (0, n_more)) for count in self[:3])
        return ItemCounts(popularity, trend, quick_trend, self.neighbours.with_unseen(n_more))

    def to_tensors(self) -> dict[str, Tensor]:
        return dict(zip(_DECAYED, self[:3], strict=True)) | self.neighbours._asdict()

    @classmethod
    def from_tensors(cls, stored: dict[str, Tensor]) -> Self:
        if "bounds" in stored:
            neighbours = Neighbours(*(stored[name] for name in Neighbours._fields))
        else:
            neighbours = Neighbours.from_padded(stored["neighbours"], stored["closeness"])
        popularity, trend, quick_trend = (stored[name] for name in _DECAYED)
        return cls(popularity, trend, quick_trend, neighbours)
