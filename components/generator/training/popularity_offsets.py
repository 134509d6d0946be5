"""How popular each item was at the time of each training event."""

import numpy as np
import torch
from torch import Tensor

from ...arrays import Floats, Ints
from ..retrieval.item_subset import ItemSubset

_PERIODS = 24


class PopularityOffsets:
    """Added to the logits in training. In serving, today's trend takes its place.

    The network is then left to learn what suits a history, and not what was once in fashion.
    """

    def __init__(self, item: Ints, newness: Floats, n_items: int) -> None:
        """`newness` is each event's rank in time, from 0 up to 1."""
        period = (newness * _PERIODS).astype(np.int64)
        counts = np.bincount(item * _PERIODS + period, minlength=n_items * _PERIODS).reshape(
            n_items, _PERIODS
        )
        padded = np.pad(counts, ((0, 0), (1, 1)))
        self.period = torch.as_tensor(period)
        self.counts = torch.as_tensor(counts + (padded[:, :-2] + padded[:, 2:]) / 2).float()

    def offsets(
        self, events: Ints, subset: ItemSubset, own_place: Tensor, weight: float, shift: Tensor
    ) -> Tensor:
        """`weight * log(1 + count) + shift`, as [events, subset].

        An event does not count towards its own item, at `own_place`.
        """
        period, counts = self.period[events], subset.of(self.counts).T.contiguous()
        offsets = (weight * counts.log1p() + shift).index_select(0, period)
        own = weight * counts[period, own_place].log() + shift[own_place]
        return offsets.scatter_(1, own_place[:, None], own[:, None])
