"""What a history says without a network: its text profile, its items and their neighbours."""

from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..data.histories import Queries
from ..data.times import DAY
from ..data.trend import SMOOTHING
from .counts import ItemCounts
from .network import Network

REMEMBERED = 1000
_RECENT = 20
_TEXT_WEIGHT = 12


class Memory:
    """For a batch of queries whose histories hold only positives."""

    def __init__(self, queries: Queries, network: Network, counts: ItemCounts) -> None:
        self.network, self.vectors, self.counts = network, network.vectors, counts
        events, real = queries.latest(REMEMBERED)
        age = np.where(real, queries.time[:, None] - events.time, 0)
        self.item = torch.from_numpy(events.item)  # [queries, length], as are the next three
        self.real = torch.from_numpy(real).float()
        self.freshness = torch.from_numpy(real / np.sqrt(1 + age / DAY)).float()
        self.same_time = torch.from_numpy(real & (age == 0)).float()
        self.gap = torch.from_numpy(age[:, -1])

    def by_item(self, weights: Tensor) -> Tensor:
        """The sum of the events' weights for each item, as [queries, items]."""
        return torch.zeros(len(self.item), len(self.vectors)).scatter_add_(1, self.item, weights)

    @cached_property
    def visits(self) -> Tensor:
        return self.by_item(self.real)

    @cached_property
    def text_similarity(self) -> Tensor:
        """The cosine of each item with the history, in which fresh events count more."""
        profile = F.embedding_bag(
            self.item, self.vectors, per_sample_weights=self.freshness, mode="sum"
        )
        return F.normalize(profile, dim=-1) @ self.vectors.T

    def nearest_text_with_trend(self) -> Tensor:
        return _TEXT_WEIGHT * self.text_similarity + (self.counts.trend + SMOOTHING).log()

    @cached_property
    def recent(self) -> tuple[Tensor, Tensor]:
        """The newest items, and weights that are 1 for the very newest."""
        weights = self.freshness[:, -_RECENT:]
        return self.item[:, -_RECENT:], weights / weights[:, -1:].clamp(min=1e-9)

    def co_occurrence(self) -> Tensor:
        """How often each item came near the recent ones, ever and lately: [2, queries, items]."""
        items, weights = self.recent
        neighbours = self.counts.neighbours[:, items].flatten(2)
        closeness = (self.counts.closeness[:, items] * weights[..., None]).flatten(2)
        return torch.zeros(2, len(items), len(self.vectors)).scatter_add_(2, neighbours, closeness)

    def term_similarity(self) -> Tensor:
        """The TF-IDF cosine of each item with the recent ones: [queries, items]."""
        (items, weights), network = self.recent, self.network
        mass = (network.term_weights[items] * weights[..., None]).flatten(1)
        # Only the terms that this batch holds get a row. The rest share the row of zeros at 0.
        used, place = F.pad(network.terms[items].flatten(1), (1, 0)).unique(return_inverse=True)
        profile = torch.zeros(len(items), len(used)).scatter_add_(1, place[:, 1:], mass)
        rows = torch.zeros(network.n_terms, dtype=torch.long).index_put_(
            (used,), torch.arange(len(used))
        )
        table = F.normalize(profile, dim=1).T.contiguous()
        return F.embedding_bag(
            rows[network.terms], table, per_sample_weights=network.term_weights, mode="sum"
        ).T.contiguous()
