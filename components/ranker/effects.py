"""Crossed random effects on clicks: how much each user, item and value moves the logit."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ..arrays import Floats, Ints, sum_by

_FIRST_VARIANCE, _FIRST_VARIANCE_LEVELS = 0.25, 4
_LEAST_VARIANCE = 0.01


class Effects:
    """A logistic model with one number for each level of each factor, shrunk towards 0.

    Unlike a raw click rate, an item's effect does not credit it with eager users or good places.
    Each factor's shrinkage is learned too (MacKay's update). A later fit starts from the last.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self.values = [np.zeros(size) for size in sizes]
        self.variances = [_FIRST_VARIANCE] * len(sizes)
        self.intercept = 0.0

    def fit(self, factors: Sequence[Ints], labels: Ints, sweeps: int) -> None:
        """`factors` holds each event's level of each factor. A sweep is a Newton step on each."""
        logits = np.full(len(labels), self.intercept, dtype=np.float32)
        for values, levels in zip(self.values, factors, strict=True):
            logits += values[levels]
        clicked = labels.astype(np.float32)
        for _ in range(sweeps):
            slope, curvature = _derivatives(logits, clicked)
            step = float(np.clip(slope.sum() / (curvature.sum() + 1), -2, 2))
            self.intercept += step
            logits += step
            for factor, levels in enumerate(factors):
                logits += self._step(factor, levels, *_derivatives(logits, clicked))[levels]

    def _step(self, factor: int, levels: Ints, slope: Floats, curvature: Floats) -> Floats:
        values, precision = self.values[factor], 1 / self.variances[factor]
        evidence = sum_by(levels, curvature, len(values))
        pull = sum_by(levels, slope, len(values)) - precision * values
        step: Floats = np.clip(pull / (evidence + precision), -1, 1)  # far out, Newton overshoots
        values += step
        spread = np.square(values).sum() + _FIRST_VARIANCE * _FIRST_VARIANCE_LEVELS
        determined = (evidence / (evidence + precision)).sum() + _FIRST_VARIANCE_LEVELS
        self.variances[factor] = max(_LEAST_VARIANCE, float(spread / determined))
        return step.astype(np.float32)


def _derivatives(logits: Floats, clicked: Floats) -> tuple[Floats, Floats]:
    chance = expit(logits)
    return clicked - chance, chance * (1 - chance)
