"""Cheap recommenders that any model has to be seen beside."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from ..arrays import Bools, Floats, Ints, sum_by
from ..data.dataset import Dataset
from ..data.histories import Queries
from ..data.trend import SMOOTHING
from ..generator.model import Generator, query_batches
from ..generator.signals.history_features import LONGEST_HISTORY, TEXT_WEIGHT, HistoryFeatures
from ..ranker.negatives import Negatives
from ..runtime.progress import progress
from .top import top_k

_PRIOR_IMPRESSIONS = (1, 3, 10, 30, 100, 300, 1000)


def _for_all(memory: HistoryFeatures, counts: Tensor) -> Tensor:
    return memory.subset.of(counts).repeat(len(memory.item), 1)


def _favourites(memory: HistoryFeatures) -> Tensor:
    """The user's most visited items, fresher ones first among equals, and then the trend."""
    own = memory.visits + memory.by_item(memory.freshness) / memory.visits.clamp(min=1)
    trend = memory.subset.of(memory.counts.trend)
    return own + trend / (2 * trend.max())


def _nearest_text_with_trend(memory: HistoryFeatures) -> Tensor:
    trend = (memory.subset.of(memory.counts.trend) + SMOOTHING).log()
    return trend.addmm(memory.profile, memory.subset.of(memory.vectors).T, alpha=TEXT_WEIGHT)


NEXT_ITEM_BASELINES: dict[str, Callable[[HistoryFeatures], Tensor]] = {
    "popularity": lambda memory: _for_all(memory, memory.counts.popularity),
    "trend": lambda memory: _for_all(memory, memory.counts.trend),
    "favourites": _favourites,
    "nearest-text": _nearest_text_with_trend,
}
_OF_EVERY_ITEM = {_nearest_text_with_trend}


def baseline_lists(
    queries: Queries, generator: Generator, k: int, wanted: Iterable[tuple[str, bool]]
) -> dict[tuple[str, bool], Ints]:
    """The top k of all that the generator may recommend, as [queries, k].

    Each of `wanted` names a baseline, and says whether it hides what a user has seen.
    """
    queries, k = queries.positives(generator.n_items), min(k, generator.n_items)
    lists = {pair: np.empty((len(queries), k), dtype=np.int64) for pair in wanted}
    # A baseline of counts finds its top k among these and the history, whatever it has to hide.
    counts, enough = generator.counts, min(k + LONGEST_HISTORY, generator.n_items)
    barred = None if generator.recommendable is None else ~generator.recommendable[0]
    leading = [
        (count if barred is None else count.masked_fill(barred, -1)).topk(enough).indices
        for count in (counts.popularity, counts.trend)
    ]
    for rows in progress(query_batches(queries, generator.n_items), "baselines"):
        whole = HistoryFeatures(queries[rows], generator.network, counts)
        narrow = whole.narrowed_to(*leading)
        for name, baseline in NEXT_ITEM_BASELINES.items():
            memory = whole if baseline in _OF_EVERY_ITEM else narrow
            scores, subset = baseline(memory), memory.subset
            if barred is not None:
                scores.masked_fill_(subset.of(barred), -torch.inf)
            if (name, False) in lists:
                lists[name, False][rows] = subset.items_in(top_k(scores, k)).cpu()
            if (name, True) in lists:
                penalty = torch.where(memory.real > 0, -torch.inf, 0)
                scores.scatter_add_(1, subset.columns(memory.item), penalty)
                lists[name, True][rows] = subset.items_in(top_k(scores, k)).cpu()
    return lists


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
