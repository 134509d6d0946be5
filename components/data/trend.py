"""Decayed counts of positive events, anchored at the newest one."""

import numpy as np

from ..arrays import Floats, sum_by
from .histories import Events
from .times import SECOND

SMOOTHING = 0.3


def decayed_counts(positives: Events, n_items: int, half_life: float) -> Floats:
    age = positives.time.max() - positives.time
    return sum_by(positives.item, np.exp2(-age / half_life), n_items)


def fit_half_life(positives: Events, n_items: int) -> float:
    """The half-life under which the earlier events best predict the newest tenth."""
    cutoff = np.quantile(positives.time, 0.9, method="higher")
    earlier = positives[positives.time < cutoff]
    span = max(float(np.ptp(positives.time)), SECOND)
    if not len(earlier.item):
        return span
    later = positives.item[positives.time >= cutoff]
    later = later[np.isin(later, earlier.item)]

    def likelihood(half_life: float) -> float:
        counts = decayed_counts(earlier, n_items, half_life) + SMOOTHING
        return float(np.log(counts[later] / counts.sum()).sum())

    return max((span / (1 << halvings) for halvings in range(11)), key=likelihood)
