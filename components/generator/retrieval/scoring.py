"""From a batch of queries to items with their shares, for each kind of output."""

from functools import cached_property, partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...data.histories import Queries
from ...data.size import is_large
from ...data.times import DAY
from ...data.trend import SMOOTHING
from ..networks.compact import CompactNetwork
from ..networks.network import Network
from ..networks.tokens import Tokens
from ..signals.blend import Recipe
from ..signals.counts import ItemCounts
from ..signals.definitions import SIGNALS
from ..signals.history_features import TEXT_WEIGHT, HistoryFeatures
from ..signals.inputs import BatchInputs, CandidateInputs
from .index import ItemIndex
from .item_subset import ItemSubset
from .sources import propose

LIKELY_ITEMS = 2048
"""That each way into a large catalogue gives a query."""
_MOST_OF_AN_ID = 16


class Candidates(NamedTuple):
    item: Tensor
    """[queries, n]"""
    valid: Tensor
    """[queries, n]: false for padding."""
    signals: Tensor
    """[queries, n, signals]"""
    situation: Tensor
    """[queries, 3]: whether the gap is zero, the gap, and the history's length."""


class Scorer:
    """Histories must hold only positives on known items, and not be empty. Under early fusion,
    the queries of a batch must share a moment, and with an index a batch is one query.
    `allowed` is [queries, items], or one row that they share, or None for all."""

    def __init__(self, network: Network, counts: ItemCounts, index: ItemIndex | None) -> None:
        self.network, self.counts, self.index = network, counts, index
        # Today's trend stands where training had the popularity of each event's own time.
        self.offset = network.settings.popularity_offset * counts.trend.log1p()
        self.log_counts = {
            name: (count + SMOOTHING).log()
            for name, count in counts._asdict().items()
            if isinstance(count, Tensor)
        }
        self._by_columns: dict[str, Tensor] = {}

    @property
    def compact(self) -> CompactNetwork:
        assert isinstance(self.network, CompactNetwork)
        return self.network

    @cached_property
    def items(self) -> Tensor:
        return self.compact.all_items()

    @cached_property
    def by_trend(self) -> Tensor:
        return self.counts.trend.argsort(descending=True, stable=True)

    @torch.no_grad()
    def by_codes(self, queries: Queries, beam: int, allowed: Tensor | None) -> Tensor:
        """Log probabilities [queries, items] of what a beam search finds, and else -inf.

        Items that share an ID split its probability as their recent events do.
        """
        tokens = self.network.tokenize(queries)
        trie = self.network.ids.trie(tokens.moment[0, -1])
        scores = trie.item_scores(self.network.decoder(tokens), len(queries), beam, allowed)
        return scores + trie.log_shares(self.counts.trend + SMOOTHING)

    @torch.no_grad()
    def by_items(
        self, queries: Queries, width: int = 0, allowed: Tensor | None = None
    ) -> tuple[Tensor, ItemSubset]:
        """The item head's log probabilities, for a subset that holds the best `width` allowed."""
        state, subset = self._state(self.network.tokenize(queries)), ItemSubset(len(self.items))
        if self.index:
            subset = ItemSubset.holding(*self._likely(self.index, state, None, width, allowed))
        return self._item_head(state, subset), subset

    def _state(self, tokens: Tokens) -> Tensor:
        return self.compact.newest_state(tokens, F.embedding(tokens.item, self.items))

    def _item_head(self, state: Tensor, subset: ItemSubset) -> Tensor:
        logits = self.compact.item_logits(state, self._on(subset, "items", self.items))
        return logits.add_(subset.of(self.offset)).log_softmax(1)

    def _on(self, subset: ItemSubset, name: str, vectors: Tensor) -> Tensor:
        """One query reads a whole catalogue nearly three times as fast from a copy by columns."""
        if subset.items is not None or is_large(subset.size):
            return subset.of(vectors)
        if name not in self._by_columns:
            self._by_columns[name] = vectors.T.contiguous().T
        return self._by_columns[name]

    def _likely(
        self,
        index: ItemIndex,
        state: Tensor,
        text: Tensor | None,
        width: int,
        allowed: Tensor | None,
    ) -> list[Tensor]:
        """What trends, and what the index finds near the state and the text of the one query."""
        most, mask = max(LIKELY_ITEMS, 2 * width), None if allowed is None else allowed[0]
        trending = self.by_trend
        if mask is not None:
            trending = trending[: most + len(mask) - int(mask.count_nonzero())]
            trending = trending[mask[trending]]
        direction = F.normalize(state[0], dim=0) / self.network.settings.temperature
        found = [trending[:most], index.by_head.search(direction, self.offset, most, mask)]
        if text is not None:
            trend = self.log_counts["trend"]
            found.append(index.by_text.search(TEXT_WEIGHT * text[0], trend, most, mask))
        return [*found, self.by_trend[:1]]  # a subset is never empty

    @torch.no_grad()
    def candidates(
        self, queries: Queries, width: int, allowed: Tensor | None, recipe: Recipe
    ) -> Candidates:
        """From the recipe's sources: at least `width` items, if so many are allowed."""
        batch = self._inputs(queries, width, allowed)
        history, subset = batch.history, batch.history.subset
        allowed = None if allowed is None else subset.of(allowed, dim=1)
        column, valid = propose(recipe.sources, batch, min(width, subset.size), allowed)
        found = CandidateInputs(batch, column, subset.items_in(column))
        signals = torch.stack([SIGNALS[name].compute(found) for name in recipe.signals], dim=2)
        situation = [
            (history.gap == 0).float(),
            (history.gap / DAY).log1p().clamp(max=6) / 3,
            history.real.sum(1).log() / 2,
        ]
        return Candidates(found.item, valid, signals, torch.stack(situation, dim=1))

    def _inputs(self, queries: Queries, width: int, allowed: Tensor | None) -> BatchInputs:
        network, tokens = self.compact, self.network.tokenize(queries)
        state, moment = self._state(tokens), tokens.moment[0, -1]
        trie, next_code = network.ids.trie(moment), partial(network.code_head.next_code, state)
        leaves, reached = trie.search(next_code, len(state), width, None if self.index else allowed)
        history = HistoryFeatures(queries, network, self.counts)
        if self.index:
            likely = self._likely(self.index, state, history.profile, width, allowed)
            written = trie.leaves.members(leaves[0], _MOST_OF_AN_ID)
            history = history.narrowed_to(history.neighbours[0], written, *likely)
        subset = history.subset
        return BatchInputs(
            history,
            network,
            state,
            network.ids.codes(moment),
            trie,
            item_head=self._item_head(state, subset),
            decoded=trie.found(leaves, reached).index_select(1, subset.of(trie.item_leaf)),
            text_similarity=history.profile @ self._on(subset, "text", network.vectors).T,
            log_counts=self.log_counts,
            offset=self.offset,
        )
