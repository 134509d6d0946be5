"""What users chose straight after a history's newest items. Recent transitions count more."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from ...arrays import changes, run_starts, sum_by
from ...data.dataset import Dataset
from ...data.times import DAY
from ...data.trend import without_silences
from .counting import Counting, Tables

if TYPE_CHECKING:
    from torch import Tensor

    from ..signals.history_features import HistoryFeatures

_TREND_WEIGHT = 0.05


class Transitions(Counting):
    half_life_days: float = Field(default=30, gt=0)
    """A transition of this age counts half."""
    decay: float = Field(default=0.7, ge=0, le=1)
    """How much an event of the history counts, against the one after it."""
    successors: int = Field(default=32, ge=1, le=1000)
    """The likeliest next items that are kept for each item."""

    def count(self, data: Dataset) -> dict[str, Any]:
        clicked, n_items = data.events.label == 1, len(data.items)
        clicks = without_silences(data.events[clicked])
        later = np.flatnonzero(~changes(data.user[clicked]))
        recency = np.exp2((clicks.time[later] - clicks.time.max()) / (self.half_life_days * DAY))
        keys = clicks.item[later - 1] * n_items + clicks.item[later]
        pairs, pair = np.unique(keys, return_inverse=True)
        weight = sum_by(pair, recency)
        order = np.lexsort((-weight, pairs // n_items))
        (source, target), weight = np.divmod(pairs[order], n_items), weight[order]
        place = np.arange(len(pairs)) - run_starts(changes(source))
        kept = place < self.successors
        successor = np.zeros((n_items, self.successors), dtype=np.int32)
        chance = np.zeros(successor.shape, dtype=np.float32)
        successor[source[kept], place[kept]] = target[kept]
        # The 1 keeps an item with a single old transition from being sure of it.
        chance[source[kept], place[kept]] = (weight / (1 + sum_by(source, weight)[source]))[kept]
        return {"successor": successor, "chance": chance}

    def score(self, history: "HistoryFeatures", tables: Tables) -> "Tensor":
        items, weights = history.recent  # [queries, recent], newest last
        steps_back = weights.new_tensor(range(items.shape[1])).flip(0)
        chances = tables["chance"][items] * (weights * self.decay**steps_back)[..., None]
        trend = history.counts.trend
        scores = (_TREND_WEIGHT * trend / trend.sum()).repeat(len(items), 1)
        successors = tables["successor"][items].long()  # [queries, recent, successors]
        return scores.scatter_add_(1, successors.flatten(1), chances.flatten(1))
