"""From each item's group to each group's items."""

import torch
from torch import Tensor


class Groups:
    def __init__(self, group_of: Tensor, n_groups: int) -> None:
        self.sizes = torch.bincount(group_of, minlength=n_groups)
        self.starts, self.items = self.sizes.cumsum(0) - self.sizes, group_of.argsort(stable=True)

    def members(self, groups: Tensor, most_each: int | None = None) -> Tensor:
        sizes = self.sizes[groups] if most_each is None else self.sizes[groups].clamp(max=most_each)
        shifts = (self.starts[groups] - (sizes.cumsum(0) - sizes)).repeat_interleave(sizes)
        return self.items[shifts + torch.arange(len(shifts))]
