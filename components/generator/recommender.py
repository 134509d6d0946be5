"""What the model of every generator algorithm is: counts, item texts and a way to score."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import polars as pl
import torch
import torch.nn.functional as F
from torch import Tensor

from ..arrays import Bools, Floats, Ints, similar_lengths
from ..content.items import Content
from ..data.catalog import recommendable
from ..data.dataset import Dataset
from ..data.histories import Queries
from ..runtime.progress import progress
from .item_texts import ItemTexts
from .signals.counts import ItemCounts

Allowed = Callable[[Ints], Bools | None]
"""From some queries' row numbers to the items that each may get: [rows, items], or None for all."""
_SCORES_A_BATCH = 2_000_000
_LEAST_A_BATCH = 32  # with fewer, the time goes into reading a large catalogue's vectors


def query_batches(queries: Queries, n_items: int, most: int = 256) -> list[Ints]:
    """Batches small enough that a score for every item stays in the processor's cache."""
    size = max(_LEAST_A_BATCH, _SCORES_A_BATCH // n_items)
    return list(similar_lengths(queries.lengths, min(most, size)))


@dataclass(frozen=True, kw_only=True)
class Recommender(ABC):
    reads_text: ClassVar[bool] = True
    counts: ItemCounts
    recommendable: Tensor | None = None
    """[1, items], or None for all. It is stored in the table of items, and set by `limited_to`."""

    @property
    @abstractmethod
    def texts(self) -> ItemTexts: ...

    @abstractmethod
    def _score(self, queries: Queries, width: int, allowed: Tensor | None) -> tuple[Tensor, Tensor]:
        """Items and their log shares, both [queries, n], with -inf where there is none.

        At least `width` items, if so many are allowed. No history is empty.
        """

    @abstractmethod
    def with_items(self, content: Content) -> Self:
        """A copy that also knows these items, which have no events."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @property
    def n_items(self) -> int:
        return len(self.texts.vectors)

    @property
    def least_width(self) -> int:
        """The items that a search keeps, however few are asked for."""
        return 1

    @property
    def history_length(self) -> int:
        """Of the request that its latency is timed on."""
        return 32

    @property
    def is_light(self) -> bool:
        """Whether one request takes only milliseconds."""
        return True

    def limited_to(self, items: pl.DataFrame) -> Self:
        """Recommending only what this table of its items allows."""
        mask = recommendable(items.head(self.n_items))
        return replace(self, recommendable=None if mask is None else torch.as_tensor(mask)[None])

    def grown_to(self, n_items: int) -> Self:
        """A copy with more items, of which nothing is known."""
        return self.with_items(self.texts.content.blank(n_items - self.n_items))

    def with_counts_of(self, data: Dataset) -> Self:
        """The same weights, with the items, trend and co-occurrence of a longer log."""
        recounted = replace(self.grown_to(len(data.items)), counts=ItemCounts.of(data))
        return recounted.limited_to(data.items)

    def batches(self, queries: Queries) -> list[Ints]:
        """The queries that have a history."""
        rows = np.flatnonzero(queries.lengths > 0)
        return [rows[at] for at in query_batches(queries[rows], self.n_items)]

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
            batch = queries[rows]
            score = self._score if batch.lengths[0] else self._trending
            offered, log_shares = score(batch, max(k, self.least_width), mask)
            best, place = (part[:, :k] for part in log_shares.sort(descending=True, stable=True))
            found = best > -torch.inf
            items[rows, : best.shape[1]] = offered.gather(1, place).where(found, -1).cpu()
            scores[rows, : best.shape[1]] = best.exp().cpu()
        return items, scores

    def _trending(
        self, queries: Queries, width: int, allowed: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        # The floor keeps items without events above those that are not allowed.
        shares = (self.counts.trend / self.counts.trend.sum()).clamp(min=1e-30)
        scores = shares.log().expand(len(queries), -1)
        scores = scores if allowed is None else scores.where(allowed, -torch.inf)
        best, items = scores.topk(min(width, self.n_items))
        return items, best

    def _with_unseen(self, n_more: int) -> Self:
        """This class's part of `with_items`."""
        mask = self.recommendable
        mask = None if mask is None else F.pad(mask, (0, n_more), value=True)
        return replace(self, counts=self.counts.with_unseen(n_more), recommendable=mask)
