"""What a history says without a network: its text profile, its items and their neighbours."""

import copy
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...data.histories import Queries
from ...data.times import DAY
from ..item_texts import ItemTexts
from ..retrieval.item_subset import ItemSubset
from .counts import ItemCounts

LONGEST_HISTORY = 1000
_RECENT = 20
TEXT_WEIGHT = 12


class HistoryFeatures:
    """For a batch of queries whose histories hold only positives.

    Scores are [queries, items], with a column for each item of the subset.
    """

    def __init__(self, queries: Queries, texts: ItemTexts, counts: ItemCounts) -> None:
        self.texts, self.vectors, self.counts = texts, texts.vectors, counts
        events, real = queries.latest(LONGEST_HISTORY)
        age = np.where(real, queries.time[:, None] - events.time, 0)
        self.item = torch.as_tensor(events.item)  # [queries, length], as are the next three
        self.real = torch.as_tensor(real).float()
        self.freshness = torch.as_tensor(real / np.sqrt(1 + age / DAY)).float()
        self.same_time = torch.as_tensor(real & (age == 0)).float()
        self.gap = torch.as_tensor(age[:, -1])
        self.subset = ItemSubset(len(self.vectors))

    def narrowed_to(self, *items: Tensor) -> "HistoryFeatures":
        """With scores for only these items and the histories' own. Narrow it before any score."""
        narrow = copy.copy(self)
        narrow.subset = ItemSubset.holding(self.item, *items)
        return narrow

    def by_item(self, weights: Tensor) -> Tensor:
        """The sum of the events' weights for each item."""
        sums = torch.zeros(len(self.item), self.subset.size)
        return sums.scatter_add_(1, self.subset.columns(self.item), weights)

    @cached_property
    def visits(self) -> Tensor:
        return self.by_item(self.real)

    @cached_property
    def profile(self) -> Tensor:
        """The direction of each history's text, in which fresh events count more."""
        total = F.embedding_bag(
            self.item, self.vectors, per_sample_weights=self.freshness, mode="sum"
        )
        return F.normalize(total, dim=-1)

    @cached_property
    def recent(self) -> tuple[Tensor, Tensor]:
        """The newest items, and weights that are 1 for the very newest."""
        weights = self.freshness[:, -_RECENT:]
        return self.item[:, -_RECENT:], weights / weights[:, -1:].clamp(min=1e-9)

    @cached_property
    def neighbours(self) -> tuple[Tensor, Tensor]:
        """Those of the recent items, and their weighted closeness: both [2, queries, n]."""
        items, weights = self.recent
        neighbours, closeness = self.counts.neighbours.of(items)
        return neighbours.flatten(2), (closeness * weights[..., None]).flatten(2)

    def co_occurrence(self) -> Tensor:
        """How often each item came near the recent ones, ever and lately: [2, queries, items]."""
        neighbours, closeness = self.neighbours
        sums = torch.zeros(2, len(self.item), self.subset.size)
        return sums.scatter_add_(2, self.subset.columns(neighbours), closeness)

    def term_similarity(self) -> Tensor:
        """The TF-IDF cosine of each item with the recent ones."""
        (items, weights), texts = self.recent, self.texts
        mass = (texts.term_weights[items] * weights[..., None]).flatten(1)
        # Only the terms that this batch holds get a row. The rest share the row of zeros at 0.
        used, place = F.pad(texts.terms[items].flatten(1), (1, 0)).unique(return_inverse=True)
        profile = torch.zeros(len(items), len(used)).scatter_add_(1, place[:, 1:], mass)
        rows = torch.zeros(texts.n_terms, dtype=torch.long).index_put_(
            (used,), torch.arange(len(used))
        )
        table = F.normalize(profile, dim=1).T.contiguous()
        return texts.bags_of(self.subset.items).sums(table, rows).T.contiguous()


def nearest_text(similarity: Tensor, log_trend: Tensor, out: Tensor | None = None) -> Tensor:
    """Text that is like the history's, and among such items what trends."""
    return torch.add(log_trend, similarity, alpha=TEXT_WEIGHT, out=out)
