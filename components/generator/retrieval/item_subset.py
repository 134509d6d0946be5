"""The items that a batch's scores have a column for: the whole catalogue, or some of it."""

from typing import NamedTuple

import torch
from torch import Tensor


class ItemSubset(NamedTuple):
    size: int
    items: Tensor | None = None
    """Sorted. None stands for all."""

    @classmethod
    def holding(cls, *items: Tensor) -> "ItemSubset":
        distinct = torch.cat([part.flatten() for part in items]).unique()
        return cls(len(distinct), distinct)

    def of(self, by_item: Tensor, dim: int = 0) -> Tensor:
        """The part of a tensor over the catalogue that is about these items."""
        return by_item if self.items is None else by_item.index_select(dim, self.items)

    def columns(self, items: Tensor) -> Tensor:
        """Of items that are on the subset."""
        return items if self.items is None else torch.searchsorted(self.items, items.contiguous())

    def items_in(self, columns: Tensor) -> Tensor:
        return columns if self.items is None else self.items[columns]
