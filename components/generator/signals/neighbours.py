"""Each item's closest companions: the items that users chose near it in time."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from ...arrays import Floats, Ints, changes, run_starts
from ...data.histories import Events
from ...data.times import DAY
from ...data.trend import SMOOTHING

_REACH = 20
_MOST = 64
_ITEMS_AT_ONCE = 4096


class Neighbours(NamedTuple):
    """Some tables, as lists without padding. Most items of a large catalogue have few, or none."""

    bounds: Tensor
    """[tables, items + 1]: where each item's list begins, and the next one's."""
    item: Tensor
    """The lists, closest first. Entry 0 is in none, and pads answers."""
    closeness: Tensor

    @classmethod
    def among(cls, clicks: Events, user: Ints, tables: Sequence[tuple[Floats, float]]) -> Self:
        """Each table has its items' decayed counts, and their half-life."""
        parts = [part for table in tables for part in _closest(clicks, user, *table)]
        sizes, item, closeness = (
            torch.as_tensor(np.concatenate(side)) for side in zip(*parts, strict=True)
        )
        return cls._of_lists(sizes.view(len(tables), -1), item, closeness)

    @classmethod
    def from_padded(cls, item: Tensor, closeness: Tensor) -> Self:
        """From [tables, items, most], as formats 1 and 2 stored them."""
        real = closeness > 0
        return cls._of_lists(real.sum(2), item[real], closeness[real])

    @classmethod
    def _of_lists(cls, sizes: Tensor, item: Tensor, closeness: Tensor) -> Self:
        ends = 1 + sizes.flatten().cumsum(0).view_as(sizes)
        bounds = torch.cat([ends[:, :1] - sizes[:, :1], ends], dim=1)
        return cls(bounds, F.pad(item.int(), (1, 0)), F.pad(closeness, (1, 0)))

    def of(self, items: Tensor) -> tuple[Tensor, Tensor]:
        """The neighbours and their closeness, as [tables, ..., most], with 0 as padding."""
        places = self.bounds[:, items, None] + torch.arange(_MOST)
        places *= places < self.bounds[:, items + 1, None]
        return self.item.take(places).long(), self.closeness.take(places)

    def with_unseen(self, n_more: int) -> Self:
        empty = self.bounds[:, -1:].expand(-1, n_more)
        return self._replace(bounds=torch.cat([self.bounds, empty], dim=1))


def _closest(
    clicks: Events, user: Ints, counts: Floats, half_life: float
) -> list[tuple[Ints, Ints, Floats]]:
    """For each block of items: the sizes of their lists, and the lists' items and closeness."""
    together, scale = _together(clicks, user, len(counts), half_life), (counts + SMOOTHING) ** -0.5
    blocks = []
    for first in range(0, len(counts), _ITEMS_AT_ONCE):
        pairs = together[first : first + _ITEMS_AT_ONCE].tocoo()
        row = pairs.row.astype(np.int64)
        strength = (pairs.data * scale[row + first] * scale[pairs.col]).astype(np.float32)
        # Positive floats sort as their bits do, so one key orders by item and then by strength.
        order = np.argsort((row << 32) - strength.view(np.int32), kind="stable")
        top = order[np.arange(len(row)) - run_starts(changes(row)) < _MOST]
        sizes = np.bincount(row[top], minlength=pairs.shape[0])
        blocks.append((sizes, pairs.col[top], strength[top]))
    return blocks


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
