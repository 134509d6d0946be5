"""A batch's event vectors, read through thin products that share one gradient."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..training.layers import rows_of

_EVENTS_IN_CACHE = 4800
_Factors = tuple[Tensor, Tensor]
"""[batch, n, length] and [batch, n, width]"""


class History:
    """Each reading's gradient would be as large as all the events, and adding them up was half of
    a training step. So the readings keep their gradients' factors, which are multiplied once."""

    def __init__(self, table: Tensor, place: Tensor | None = None) -> None:
        """The events are `table[place]` or, with no `place`, the table itself."""
        self.vectors = table if place is None else rows_of(table, place)
        """[batch, length, width]"""
        self._detached, self._factors = self.vectors.detach(), dict[object, _Factors]()
        self._link = None
        if self.vectors.requires_grad:
            self._link = _Sum.apply(table, place, self._factors)  # type: ignore[no-untyped-call]

    def pooled(self, weights: Tensor) -> Tensor:
        """[batch, n, width], from [batch, n, length]."""
        fixed = weights.detach()
        return self._noted(weights @ self._detached, lambda gradient: (fixed, gradient))

    def dotted(self, queries: Tensor) -> Tensor:
        """[batch, n, length], from [batch, n, width]."""
        fixed = queries.detach()
        return self._noted(queries @ self._detached.mT, lambda gradient: (gradient, fixed))

    def newest(self) -> Tensor:
        """[batch, 1, width]"""
        last = self._detached.new_zeros(len(self.vectors), 1, self.vectors.shape[1])
        last[..., -1] = 1
        return self._noted(self._detached[:, -1:].clone(), lambda gradient: (last, gradient))

    def _noted(self, reading: Tensor, factors_of: Callable[[Tensor], _Factors]) -> Tensor:
        if self._link is None:
            return reading
        noted: Tensor = _Noted.apply(reading, self._link, self._factors, factors_of)  # type: ignore[no-untyped-call]
        return noted


class _Noted(torch.autograd.Function):
    """It takes the link only so that autograd runs it before `_Sum`."""

    @staticmethod
    def forward(context: Any, reading: Tensor, _: Tensor, *note: object) -> Tensor:
        context.note = note
        return reading.view_as(reading)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        factors, factors_of = context.note
        factors[factors_of] = factors_of(gradients[0])
        return gradients[0], None, None, None


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, table: Tensor, place: Tensor | None, factors: dict[object, _Factors]
    ) -> Tensor:
        context.shape, context.place, context.factors = table.shape, place, factors
        return table.new_zeros(())

    @staticmethod
    def backward(context: Any, *link: Tensor) -> tuple[Tensor, None, None]:
        by_event, by_dimension = (
            torch.cat([factor.to(link[0].dtype) for factor in side], dim=1)
            for side in zip(*context.factors.values(), strict=True)
        )
        context.factors.clear()
        if (place := context.place) is None:
            return by_event.mT @ by_dimension, None, None
        total = by_dimension.new_zeros(context.shape)
        size = max(1, _EVENTS_IN_CACHE // place.shape[1]) if place.is_cpu else len(place)
        for first in range(0, len(place), size):
            some = slice(first, first + size)
            gradient = by_event[some].mT @ by_dimension[some]
            total.index_add_(0, place[some].flatten(), gradient.flatten(0, 1))
        return total, None, None
