"""Cheap recommenders that any model has to be seen beside."""

from typing import TYPE_CHECKING

from ...data.trend import SMOOTHING
from .counting import Counting, Tables

if TYPE_CHECKING:
    from torch import Tensor

    from ..signals.history_features import HistoryFeatures


class Popularity(Counting):
    needs_every_item = False

    def score(self, history: "HistoryFeatures", tables: Tables) -> "Tensor":
        return history.subset.of(history.counts.popularity).repeat(len(history.item), 1)


class Trend(Counting):
    needs_every_item = False

    def score(self, history: "HistoryFeatures", tables: Tables) -> "Tensor":
        return history.subset.of(history.counts.trend).repeat(len(history.item), 1)


class Favourites(Counting):
    """The user's most visited items, fresher ones first among equals, and then the trend."""

    needs_every_item = False
    may_hide_seen = False  # it would be the trend under another name

    def score(self, history: "HistoryFeatures", tables: Tables) -> "Tensor":
        own = history.visits + history.by_item(history.freshness) / history.visits.clamp(min=1)
        trend = history.subset.of(history.counts.trend)
        return own + trend / (2 * trend.max())


class NearestText(Counting):
    def score(self, history: "HistoryFeatures", tables: Tables) -> "Tensor":
        from ..signals.history_features import nearest_text

        similarity = history.profile @ history.vectors.T
        return nearest_text(similarity, (history.counts.trend + SMOOTHING).log(), out=similarity)

    def weights(self, scores: "Tensor") -> "Tensor":
        return scores.softmax(1)
