"""From a batch of queries to items with their shares, for each kind of output."""

from functools import cached_property, partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..data.histories import Queries
from ..data.times import DAY
from ..data.trend import SMOOTHING
from .blend import SIGNALS
from .compact import CompactNetwork
from .counts import ItemCounts
from .memory import Memory
from .network import Network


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
    the queries of a batch must share a moment. `allowed` is [queries, items], or None for all."""

    def __init__(self, network: Network, counts: ItemCounts) -> None:
        self.network, self.counts = network, counts
        # Today's trend stands where training had the popularity of each event's own time.
        self.offset = network.settings.popularity_offset * counts.trend.log1p()

    @property
    def compact(self) -> CompactNetwork:
        assert isinstance(self.network, CompactNetwork)
        return self.network

    @cached_property
    def items(self) -> Tensor:
        with torch.no_grad():
            return self.compact.items(torch.arange(len(self.network.vectors)))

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
    def by_items(self, queries: Queries) -> tuple[Tensor, Tensor]:
        """The item head's log probabilities [queries, items], and the states behind them."""
        tokens = self.network.tokenize(queries)
        state = self.compact.states(tokens, self.items[tokens.item])[:, -1]
        return (self.compact.item_logits(state, self.items) + self.offset).log_softmax(1), state

    @torch.no_grad()
    def candidates(self, queries: Queries, width: int, allowed: Tensor | None) -> Candidates:
        """From both heads and the history: at least `width` items, if so many are allowed."""
        network, counts = self.compact, self.counts
        width = min(width, len(self.items))
        item_head, state = self.by_items(queries)
        moment = network.moments(queries)[0]
        trie, codes = network.ids.trie(moment), network.ids.codes(moment)
        decoded = trie.item_scores(
            partial(network.code_head.next_code, state), len(state), width, allowed
        )
        memory = Memory(queries, network, counts)
        ever, lately = memory.co_occurrence()
        freshness, by_terms = memory.by_item(memory.freshness), memory.term_similarity()
        trend = (counts.trend + SMOOTHING).log()
        sources = [
            _best(item_head + (counts.quick_trend + SMOOTHING).log() / 4, width, allowed),
            _best(memory.nearest_text_with_trend(), width, allowed),
            # The item head decides among items that share an ID.
            _best(item_head, width, decoded > -torch.inf),
            *(
                _best(part, width // 2, allowed, above=0)
                for part in (ever + lately, freshness, by_terms)
            ),
        ]
        item, valid = _distinct(torch.cat(sources, dim=1))

        recent, weights = memory.recent
        similarity = network.vectors[item] @ network.vectors[recent].mT
        similarity = similarity * (item[..., None] != recent[:, None])  # repeats have own signals
        visits = memory.visits.gather(1, item)
        sharing = trie.log_shares(torch.ones(len(codes)))[item]
        signals = {
            "item_head": item_head.gather(1, item) - self.offset[item],
            "code_head": network.code_head.log_probability(state, codes[item]) + sharing,
            "like_history": memory.text_similarity.gather(1, item) * 10,
            "like_newest": similarity[..., -1] * 10,
            "like_closest": (similarity * weights[:, None].sqrt()).amax(2).clamp(min=0) * 10,
            "near_copy": (similarity.clamp(min=0) ** 4 * weights[:, None].sqrt()).amax(2) * 10,
            "shared_terms": by_terms.gather(1, item) * (visits == 0) * 10,
            "together": (ever.gather(1, item) * 20).log1p(),
            "together_lately": (lately.gather(1, item) * 20).log1p(),
            "seen": (visits > 0) * 4.0,
            "visits": visits.clamp(min=1).log(),
            "seen_lately": freshness.gather(1, item).log1p() * 4,
            "seen_just_now": memory.by_item(memory.same_time).gather(1, item).clamp(max=1) * 4,
            "trend": trend[item],
            "quick_trend": (counts.quick_trend[item] + SMOOTHING).log(),
            "popularity": (counts.popularity[item] + SMOOTHING).log(),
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
