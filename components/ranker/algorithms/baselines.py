"""Cheap estimates of a click's chance, which any ranker has to be seen beside."""

import numpy as np

from ...arrays import Floats, sum_by
from ...data.dataset import Dataset
from ..negatives import Negatives
from .counting import Counting

_PRIOR_IMPRESSIONS = (1, 3, 10, 30, 100, 300, 1000)


class BaseRate(Counting):
    def rates(self, data: Dataset, *, training_only: bool = False) -> Floats:
        earlier, later = _counts(data)
        clicks, shown = earlier if training_only else earlier + later
        return np.full(len(clicks), clicks.sum() / shown.sum())


class ItemClickRate(Counting):
    """Each item's own, smoothed as suits the validation window."""

    def rates(self, data: Dataset, *, training_only: bool = False) -> Floats:
        earlier, later = _counts(data)
        clicks, shown = later

        def likelihood(prior: int) -> float:
            rates = _smoothed(earlier, prior).clip(1e-7, 1 - 1e-7)
            return float(clicks @ np.log(rates) + (shown - clicks) @ np.log1p(-rates))

        prior = max(_PRIOR_IMPRESSIONS, key=likelihood)
        return _smoothed(earlier if training_only else earlier + later, prior)


def _counts(data: Dataset) -> Floats:
    """[training and later, clicks and impressions, items + 1]"""
    n_items, is_training = len(data.items) + 1, data.events.time < data.info.validation_start
    negatives = None if data.info.labelled else Negatives(data.events, n_items)
    counts = []
    for events in (data.events[is_training], data.events[~is_training]):
        clicks = sum_by(events.item, events.label, n_items)
        if negatives:
            counts.append([clicks, clicks + negatives.expected(events)])
        else:
            counts.append([clicks, np.bincount(events.item, minlength=n_items).astype(float)])
    return np.array(counts)


def _smoothed(counts: Floats, prior: int) -> Floats:
    clicks, shown = counts
    rates: Floats = (clicks + prior * clicks.sum() / shown.sum()) / (shown + prior)
    return rates
