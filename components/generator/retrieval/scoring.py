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
from ..signals.blend import SIGNALS
from ..signals.counts import ItemCounts
from ..signals.history_features import TEXT_WEIGHT, HistoryFeatures
from .index import ItemIndex
from .item_subset import ItemSubset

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
        self.popularity, self.trend, self.quick_trend = (
            (count + SMOOTHING).log() for count in counts[:3]
        )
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
            found.append(index.by_text.search(TEXT_WEIGHT * text[0], self.trend, most, mask))
        return [*found, self.by_trend[:1]]  # a subset is never empty

    @torch.no_grad()
    def candidates(self, queries: Queries, width: int, allowed: Tensor | None) -> Candidates:
        """From both heads and the history: at least `width` items, if so many are allowed."""
        network, tokens = self.compact, self.network.tokenize(queries)
        state, moment = self._state(tokens), tokens.moment[0, -1]
        trie, codes = network.ids.trie(moment), network.ids.codes(moment)
        next_code = partial(network.code_head.next_code, state)
        leaves, reached = trie.search(next_code, len(state), width, None if self.index else allowed)
        memory = HistoryFeatures(queries, network, self.counts)
        if self.index:
            likely = self._likely(self.index, state, memory.profile, width, allowed)
            written = trie.leaves.members(leaves[0], _MOST_OF_AN_ID)
            memory = memory.narrowed_to(memory.neighbours[0], written, *likely)
        subset = memory.subset
        width = min(width, subset.size)
        decoded = trie.found(leaves, reached).index_select(1, subset.of(trie.item_leaf))
        if allowed is not None:
            allowed = subset.of(allowed, dim=1)
            decoded &= allowed
        item_head, (ever, lately) = self._item_head(state, subset), memory.co_occurrence()
        freshness, by_terms = memory.by_item(memory.freshness), memory.term_similarity()
        by_text = memory.profile @ self._on(subset, "text", network.vectors).T
        sources = [
            _best(item_head.add(subset.of(self.quick_trend), alpha=0.25), width, allowed),
            _best(subset.of(self.trend).add(by_text, alpha=TEXT_WEIGHT), width, allowed),
            # The item head decides among items that share an ID.
            _best(item_head, width, decoded),
            *(
                _best(part, width // 2, allowed, above=0)
                for part in (ever + lately, freshness, by_terms)
            ),
        ]
        column, valid = _distinct(torch.cat(sources, dim=1))
        item = subset.items_in(column)

        recent, weights = memory.recent
        similarity = F.embedding(item, network.vectors) @ F.embedding(recent, network.vectors).mT
        similarity = similarity * (item[..., None] != recent[:, None])  # repeats have own signals
        closeness = weights[:, None].sqrt()
        visits, sharing = memory.visits.gather(1, column), trie.leaves.sizes[trie.item_leaf[item]]
        signals = {
            "item_head": item_head.gather(1, column) - self.offset[item],
            "code_head": network.code_head.log_probability(state, codes[item]) - sharing.log(),
            "like_history": by_text.gather(1, column) * 10,
            "like_newest": similarity[..., -1] * 10,
            "like_closest": (similarity * closeness).amax(2).clamp(min=0) * 10,
            "near_copy": (similarity.relu().square_().square_() * closeness).amax(2) * 10,
            "shared_terms": by_terms.gather(1, column) * (visits == 0) * 10,
            "together": (ever.gather(1, column) * 20).log1p(),
            "together_lately": (lately.gather(1, column) * 20).log1p(),
            "seen": (visits > 0) * 4.0,
            "visits": visits.clamp(min=1).log(),
            "seen_lately": freshness.gather(1, column).log1p() * 4,
            "seen_just_now": memory.by_item(memory.same_time).gather(1, column).clamp(max=1) * 4,
            "trend": self.trend[item],
            "quick_trend": self.quick_trend[item],
            "popularity": self.popularity[item],
        }
        situation = [
            (memory.gap == 0).float(),
            (memory.gap / DAY).log1p().clamp(max=6) / 3,
            memory.real.sum(1).log() / 2,
        ]
        stacked = torch.stack([signals[name] for name in SIGNALS], dim=2)
        return Candidates(item, valid, stacked, torch.stack(situation, dim=1))


def _best(scores: Tensor, most: int, allowed: Tensor | None, above: float = -torch.inf) -> Tensor:
    """The top items, with -1 in the places that none fills."""
    if allowed is not None:
        scores = scores.masked_fill(~allowed, -torch.inf)
    values, items = scores.topk(most, sorted=False)
    return items.masked_fill(values <= above, -1)


def _distinct(items: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's distinct items, and which places hold one."""
    items = items.sort(dim=1, descending=True).values
    items[:, 1:].masked_fill_(items[:, 1:] == items[:, :-1], -1)
    most = max(1, int((items >= 0).sum(1).max()))
    items = items.sort(dim=1, descending=True).values[:, :most]
    return items.clamp(min=0), items >= 0
