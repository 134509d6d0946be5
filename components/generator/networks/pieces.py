"""ActionPiece's idea: codes that often come together, in one event or two, become one piece."""

from itertools import combinations, product

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Pieces(nn.Module):
    merges: Tensor
    """The pairs that were chosen, as sorted keys."""
    priority: Tensor

    def __init__(self, levels: int, size: int, n_pieces: int, width: int) -> None:
        super().__init__()
        self.levels, self.size = levels, size
        # Columns 0 to levels - 1 are the event's own codes, and the rest the previous event's.
        own, previous = range(levels), range(levels, 2 * levels)
        self.pairs = torch.tensor([*combinations(own, 2), *product(own, previous)])
        self.register_buffer("merges", torch.full((n_pieces,), -1))
        self.register_buffer("priority", torch.zeros(n_pieces))
        self.table = nn.Embedding(levels * size + n_pieces, width)
        nn.init.normal_(self.table.weight, std=width**-0.5)

    def fit(self, codes: Tensor, follows_one: Tensor) -> None:
        """From each user's events in order: codes [events, levels]."""
        keys = self._keys(codes, follows_one)
        # A pair within an event is likelier to be adjacent in a shuffled sequence of its codes.
        weights = torch.where(self.pairs[:, 1] < self.levels, 2 / self.levels, self.levels**-2.0)
        distinct, place = keys[keys >= 0].unique(return_inverse=True)
        counts = place.bincount(weights.expand_as(keys)[keys >= 0])
        best = counts.topk(min(len(self.merges), len(counts))).indices.sort().values
        self.merges[-len(best) :], self.priority[-len(best) :] = distinct[best], counts[best]

    def forward(self, codes: Tensor, real: Tensor) -> Tensor:
        """The sum of each event's pieces, from codes [queries, length, levels]."""
        keys = self._keys(codes, F.pad(real, (1, -1)))
        place = torch.searchsorted(self.merges, keys).clamp(max=len(self.merges) - 1)
        priority = self.priority[place] * ((self.merges[place] == keys) & (keys >= 0))
        if self.training:  # stands in for the paper's random permutations of each set
            priority = priority * torch.rand_like(priority)
        uses = F.one_hot(self.pairs, 2 * self.levels).sum(1)[:, : self.levels].float()
        used, total = torch.zeros(codes.shape), torch.zeros(())
        for _ in range(self.levels):
            value, best = (priority * (used @ uses.T == 0)).max(-1, keepdim=True)
            piece = self.table(place.gather(-1, best)[..., 0] + self.levels * self.size)
            total, used = total + piece * (value > 0), used + uses[best[..., 0]] * (value > 0)
        singles = self.table(codes + torch.arange(self.levels) * self.size)
        summed: Tensor = total + (singles * (1 - used)[..., None]).sum(-2)
        return summed

    def _keys(self, codes: Tensor, follows_one: Tensor) -> Tensor:
        """A number for each pair of an event, or -1 where it has no previous event."""
        both = torch.cat([codes, codes.roll(1, dims=-2)], dim=-1)
        first, second = both[..., self.pairs[:, 0]], both[..., self.pairs[:, 1]]
        keys = (torch.arange(len(self.pairs)) * self.size + first) * self.size + second
        return keys.masked_fill(~follows_one[..., None] & (self.pairs[:, 1] >= self.levels), -1)
