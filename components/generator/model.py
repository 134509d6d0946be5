"""A trained hybrid generator: all that it needs to answer, and its form on disk."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ..arrays import Ints
from ..content.items import Content
from ..data.histories import Queries
from ..data.size import is_large
from ..training.stored import load_tensors, save_tensors
from .networks.building import grown, load_network, save_network
from .networks.network import Network
from .recommender import Recommender, query_batches
from .retrieval.index import Clusters, ItemIndex
from .retrieval.item_subset import ItemSubset
from .retrieval.scoring import Scorer
from .signals.blend import Blend
from .signals.counts import ItemCounts


@dataclass(frozen=True)
class Generator(Recommender):
    network: Network
    blend: Blend
    index: ItemIndex | None = None
    """Without one, every item is scored."""

    @property
    def texts(self) -> Network:
        return self.network

    @property
    def least_width(self) -> int:
        return self.network.settings.beam

    @property
    def history_length(self) -> int:
        return self.network.settings.history

    @property
    def is_light(self) -> bool:
        return self.network.settings.backbone != "language_model"

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.network, self.counts, self.index)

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

    def _score(self, queries: Queries, width: int, allowed: Tensor | None) -> tuple[Tensor, Tensor]:
        output, subset = self.network.settings.output, ItemSubset(self.n_items)
        if output == "blend":
            found = self.scorer.candidates(queries, width, allowed, self.blend.recipe)
            scores = self.blend(found.signals, found.valid, found.situation)
            return found.item, scores.where(found.valid, -torch.inf)
        if output == "codes":
            scores = self.scorer.by_codes(queries, width, allowed)
        else:
            scores, subset = self.scorer.by_items(queries, width, allowed)
        scores = scores if allowed is None else scores.where(subset.of(allowed, 1), -torch.inf)
        best, columns = scores.topk(min(width, subset.size))
        return subset.items_in(columns), best

    def with_items(self, content: Content) -> Self:
        network = grown(self.network, content)
        larger = replace(self._with_unseen(len(content.vectors)), network=network, index=None)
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
        return cls(load_network(folder), Blend.load(folder), ItemIndex.load(folder), counts=counts)
