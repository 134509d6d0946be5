"""Steps that touch only the rows of a large table that a batch has read."""

import math

import torch
from torch import Tensor

_ROWS_AT_ONCE = 1 << 16


class LazyRows:
    """Stands in for AdamW and the running average. A row catches up when it is next touched.

    Momentum would move a row long after its gradient. Here the row goes that whole way at once,
    so there is no first moment to keep, and a row's numbers share one second moment.
    """

    def __init__(self, weight: Tensor, weight_decay: float, beta: float) -> None:
        self.weight, self.weight_decay, self.beta = weight, weight_decay, beta
        self.average = weight.detach().clone()
        self.second_moment = torch.zeros(len(weight))
        self.kept = torch.zeros(3, dtype=torch.float64)
        """The log of what all steps so far have left of a weight, an average and a moment."""
        self.kept_at_touch = torch.zeros(len(weight), 3, dtype=torch.float64)

    def state(self) -> list[Tensor]:
        return [self.weight, self.average, self.second_moment, self.kept, self.kept_at_touch]

    def step(self, gradient: Tensor, learning_rate: float, average_share: float) -> None:
        left = 1 - learning_rate * self.weight_decay, 1 - average_share, self.beta
        self.kept += torch.tensor([math.log(max(one, 1e-12)) for one in left], dtype=torch.float64)
        gradient = gradient.coalesce()
        rows, slopes = gradient.indices()[0], gradient.values()
        weights, averages, moments = self._caught_up(rows)
        moments.add_(slopes.square().mean(1), alpha=1 - self.beta)
        spread = (moments / -self.kept[2].expm1().float()).sqrt_().add_(1e-8)
        moves = slopes * (-learning_rate / spread)[:, None]
        self._store(rows, weights.add_(moves), averages.add_(moves, alpha=average_share), moments)

    def swap_with_average(self) -> None:
        for rows in torch.arange(len(self.weight)).split(_ROWS_AT_ONCE):
            weights, averages, moments = self._caught_up(rows)
            self._store(rows, averages, weights, moments)

    def _caught_up(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        kept = (self.kept - self.kept_at_touch[rows]).exp().float()
        weights = self.weight.index_select(0, rows).mul_(kept[:, :1])
        averages = self.average.index_select(0, rows).lerp_(weights, 1 - kept[:, 1:2])
        return weights, averages, self.second_moment[rows] * kept[:, 2]

    def _store(self, rows: Tensor, weights: Tensor, averages: Tensor, moments: Tensor) -> None:
        self.weight.index_copy_(0, rows, weights)
        self.average.index_copy_(0, rows, averages)
        self.second_moment[rows], self.kept_at_touch[rows] = moments, self.kept
