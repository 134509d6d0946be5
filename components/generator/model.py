"""A trained generator: all that it needs to answer, and its form on disk."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch
import torch.nn.functional as F
from torch import Tensor

from ..arrays import Bools, Floats, Ints, similar_lengths
from ..content.items import Content
from ..data.catalog import recommendable
from ..data.histories import Queries
from ..data.size import is_large
from ..runtime.progress import progress
from ..training.stored import load_tensors, save_tensors
from .networks.building import grown, load_network, save_network
from .networks.network import Network
from .retrieval.index import Clusters, ItemIndex
from .retrieval.item_subset import ItemSubset
from .retrieval.scoring import Scorer
from .signals.blend import Blend
from .signals.counts import ItemCounts

Allowed = Callable[[Ints], Bools | None]
"""From some queries' row numbers to the items that each may get: [rows, items], or None for all."""
_SCORES_A_BATCH = 2_000_000
_LEAST_A_BATCH = 32  # with fewer, the time goes into reading a large catalogue's vectors


def query_batches(queries: Queries, n_items: int, most: int = 256) -> list[Ints]:
    """Batches small enough that a score for every item stays in the processor's cache."""
    size = max(_LEAST_A_BATCH, _SCORES_A_BATCH // n_items)
    return list(similar_lengths(queries.lengths, min(most, size)))


@dataclass(frozen=True)
class Generator:
    network: Network
    blend: Blend
    counts: ItemCounts
    index: ItemIndex | None = None
    """Without one, every item is scored."""
    recommendable: Tensor | None = None
    """[1, items], or None for all. It is stored in the table of items, and set by `limited_to`."""

    @property
    def n_items(self) -> int:
        return len(self.network.vectors)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.network, self.counts, self.index)

    def limited_to(self, items: pl.DataFrame) -> "Generator":
        """Recommending only what this table of its items allows."""
        mask = recommendable(items.head(self.n_items))
        return replace(self, recommendable=None if mask is None else torch.as_tensor(mask)[None])

    def indexed(self) -> "Generator":
        """With an index, if the catalogue is large. Decoding IDs needs none."""
        if not is_large(self.n_items) or self.network.settings.output == "codes":
            return self
        by_text = self.index.by_text if self.index else Clusters.fit(self.network.vectors)
        return replace(self, index=ItemIndex(Clusters.fit(self.scorer.items), by_text))

    def batches(self, queries: Queries) -> list[Ints]:
        """The queries that have a history, in batches that each share one trie."""
        rows = np.flatnonzero(queries.lengths > 0)
        groups = [rows]
        if self.network.ids.early_fusion and len(rows):
            moments = self.network.moments(queries[rows])
            groups = [rows[moments == moment] for moment in np.unique(moments)]
        most = 1 if self.index else self.network.queries_at_once
        return [g[at] for g in groups for at in query_batches(queries[g], self.n_items, most)]

    @torch.no_grad()
    def recommend(
        self, queries: Queries, k: int, allowed: Allowed | None = None
    ) -> tuple[Ints, Floats]:
        """The best items and their scores, both [queries, k]. An item of -1 fills a short list.

        A query with no positive event on a known item gets what is trending.
        """
        queries = queries.positives(self.n_items)
        items = np.full((len(queries), k), -1)
        scores = np.zeros((len(queries), k), dtype=np.float32)
        unknown = np.flatnonzero(queries.lengths == 0)
        trending = [unknown[at] for at in query_batches(queries[unknown], self.n_items)]
        for rows in progress([*self.batches(queries), *trending], "recommending"):
            mask = self.recommendable
            if allowed and (own := allowed(rows)) is not None:
                mask = torch.as_tensor(own) if mask is None else torch.as_tensor(own) & mask
            width = max(k, self.network.settings.beam)
            offered, log_shares = self._score(queries[rows], width, mask)
            best, place = (part[:, :k] for part in log_shares.sort(descending=True, stable=True))
            found = best > -torch.inf
            items[rows, : best.shape[1]] = offered.gather(1, place).where(found, -1).cpu()
            scores[rows, : best.shape[1]] = best.exp().cpu()
        return items, scores

    def _score(self, queries: Queries, width: int, allowed: Tensor | None) -> tuple[Tensor, Tensor]:
        """Items and their log probabilities, both [queries, n], with -inf where there is none."""
        output, subset = self.network.settings.output, ItemSubset(self.n_items)
        if queries.lengths[0] == 0:
            # The floor keeps items without events above those that are not allowed.
            shares = (self.counts.trend / self.counts.trend.sum()).clamp(min=1e-30)
            scores = shares.log().expand(len(queries), -1)
        elif output == "blend":
            found = self.scorer.candidates(queries, width, allowed, self.blend.recipe)
            scores = self.blend(found.signals, found.valid, found.situation)
            return found.item, scores.where(found.valid, -torch.inf)
        elif output == "codes":
            scores = self.scorer.by_codes(queries, width, allowed)
        else:
            scores, subset = self.scorer.by_items(queries, width, allowed)
        scores = scores if allowed is None else scores.where(subset.of(allowed, 1), -torch.inf)
        best, columns = scores.topk(min(width, subset.size))
        return subset.items_in(columns), best

    def with_items(self, content: Content) -> "Generator":
        """A copy that also knows these items, which have no events."""
        counts = self.counts.with_unseen(len(content.vectors))
        mask = self.recommendable
        mask = None if mask is None else F.pad(mask, (0, len(content.vectors)), value=True)
        larger = Generator(grown(self.network, content), self.blend, counts, recommendable=mask)
        if not (self.index and len(content.vectors)):
            return replace(larger, index=self.index)
        by_head = self.index.by_head.with_items(larger.scorer.compact.all_items(self.n_items))
        by_text = self.index.by_text.with_items(torch.as_tensor(content.vectors))
        return replace(larger, index=ItemIndex(by_head, by_text))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_network(self.network, folder)
        self.blend.save(folder)
        save_tensors(self.counts.to_tensors(), folder / "counts.safetensors")
        if self.index:
            self.index.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        counts = ItemCounts.from_tensors(load_tensors(folder / "counts.safetensors"))
        return cls(load_network(folder), Blend.load(folder), counts, ItemIndex.load(folder))
