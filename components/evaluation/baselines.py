"""Cheap estimates of a click's chance, which any ranker has to be seen beside."""

import numpy as np

from ..arrays import Bools, Floats, Ints, sum_by
from ..data.dataset import Dataset
from ..ranker.negatives import Negatives

_PRIOR_IMPRESSIONS = (1, 3, 10, 30, 100, 300, 1000)


def click_baselines(known: Dataset, candidates: Ints) -> dict[str, Floats]:
    """The log's click rate, and each candidate's own, smoothed as suits the validation window."""
    n_items = max(len(known.items), candidates.max() + 1)
    is_training = known.events.time < known.info.validation_start

    def counts(rows: Bools) -> tuple[Floats, Floats]:
        """Each item's clicks and impressions."""
        events = known.events[rows]
        clicks = sum_by(events.item, events.label, n_items)
        if known.info.labelled:
            return clicks, np.bincount(events.item, minlength=n_items).astype(float)
        return clicks, clicks + Negatives(known.events, n_items).expected(events)

    def smoothed(clicks: Floats, shown: Floats, prior: int) -> Floats:
        rates: Floats = (clicks + prior * clicks.sum() / shown.sum()) / (shown + prior)
        return rates

    earlier, (clicks, shown) = counts(is_training), counts(~is_training)

    def likelihood(prior: int) -> float:
        rates = smoothed(*earlier, prior).clip(1e-7, 1 - 1e-7)
        return float(clicks @ np.log(rates) + (shown - clicks) @ np.log1p(-rates))

    total = clicks + earlier[0], shown + earlier[1]
    by_item = smoothed(*total, max(_PRIOR_IMPRESSIONS, key=likelihood))
    base = np.full(candidates.shape, total[0].sum() / total[1].sum())
    return {"base rate": base, "item click rate": by_item[candidates]}
