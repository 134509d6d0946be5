"""Decayed counts of positive events, anchored at the newest one."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, sum_by
from .histories import Events
from .times import DAY, SECOND

SMOOTHING = 0.3
_MOST_SILENT_DAYS = 3


def without_silences(events: Events) -> Events:
    """With long runs of empty days cut short, so that a log that resumes has not lost its past."""
    day = (events.time - events.time.min()) // DAY
    active = np.flatnonzero(np.bincount(day))
    skipped = np.zeros(active[-1] + 1, dtype=np.int64)
    skipped[active[1:]] = (np.diff(active) - 1 - _MOST_SILENT_DAYS).clip(min=0).cumsum()
    return replace(events, time=events.time - DAY * skipped[day]) if skipped.any() else events


def decayed_counts(positives: Events, n_items: int, half_life: float) -> Floats:
    return _decayed(without_silences(positives), n_items, half_life)


def _decayed(positives: Events, n_items: int, half_life: float) -> Floats:
    age = positives.time.max() - positives.time
    return sum_by(positives.item, np.exp2(-age / half_life), n_items)


def fit_half_life(positives: Events, n_items: int) -> float:
    """The half-life under which the earlier events best predict the newest tenth."""
    positives = without_silences(positives)
    cutoff = np.quantile(positives.time, 0.9, method="higher")
    earlier = positives[positives.time < cutoff]
    span = max(float(np.ptp(positives.time)), SECOND)
    if not len(earlier.item):
        return span
    later = positives.item[positives.time >= cutoff]
    later = later[np.isin(later, earlier.item)]

    def likelihood(half_life: float) -> float:
        counts = _decayed(earlier, n_items, half_life) + SMOOTHING
        return float(np.log(counts[later] / counts.sum()).sum())

    return max((span / (1 << halvings) for halvings in range(11)), key=likelihood)
