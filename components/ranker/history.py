"""A batch's event vectors, read through thin products that share one gradient."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_Factors = tuple[Tensor, Tensor]
"""[batch, n, length] and [batch, n, width]"""


class History:
    """Each reading's gradient would be as large as all the events, and adding them up was half of
    a training step. So the readings keep their gradients' factors, which are multiplied once."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors = vectors
        """[batch, length, width]"""
        self._detached, self._factors = vectors.detach(), dict[object, _Factors]()
        self._link = _Sum.apply(vectors, self._factors) if vectors.requires_grad else None  # type: ignore[no-untyped-call]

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
    def forward(context: Any, vectors: Tensor, factors: dict[object, _Factors]) -> Tensor:
        context.factors = factors
        return vectors.new_zeros(())

    @staticmethod
    def backward(context: Any, *link: Tensor) -> tuple[Tensor, None]:
        by_place, by_dimension = (
            torch.cat([factor.to(link[0].dtype) for factor in side], dim=1)
            for side in zip(*context.factors.values(), strict=True)
        )
        context.factors.clear()
        return by_place.mT @ by_dimension, None
