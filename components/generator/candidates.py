"""Candidates from both heads and from the history, each with the signals that the blend weighs."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..data.histories import Queries
from ..data.times import DAY
from ..data.trend import SMOOTHING
from .blend import SIGNALS
from .counts import ItemCounts
from .memory import Memory
from .network import GeneratorNetwork, tokenize
from .trie import Trie


class Candidates(NamedTuple):
    item: Tensor
    """[queries, n]"""
    valid: Tensor
    """[queries, n]: false for padding, and for an item's second appearance."""
    signals: Tensor
    """[queries, n, signals]"""
    situation: Tensor
    """[queries, 3]: whether the gap is zero, the gap, and the history's length."""


class CandidateSearch:
    """For queries whose histories are not empty, and hold only positives on known items."""

    @torch.no_grad()
    def __init__(self, network: GeneratorNetwork, counts: ItemCounts) -> None:
        self.network, self.counts = network, counts
        self.items = network.items(torch.arange(len(network.vectors)))
        self.trie = Trie(network.codes, network.codebook.size)
        self.log_sharing = torch.bincount(self.trie.item_leaf)[self.trie.item_leaf].log()

    @torch.no_grad()
    def state(self, queries: Queries) -> Tensor:
        """[queries, width]"""
        tokens = tokenize(queries, self.network.codebook.time, self.network.settings.history)
        return self.network.states(tokens, self.items[tokens.item])[:, -1]

    @torch.no_grad()
    def find(self, queries: Queries, width: int, given: Tensor | None = None) -> Candidates:
        """At least `width` distinct items a query, or else the `given` ones, padded with -1."""
        network, counts = self.network, self.counts
        state = self.state(queries)
        memory = Memory(queries, network.vectors, counts)
        item_head = network.item_logits(state, self.items).log_softmax(1)
        co_occurrence = memory.co_occurrence()
        freshness = memory.by_item(memory.freshness)
        if given is None:
            width = min(width, len(self.items))
            with_trend = item_head + (counts.trend + SMOOTHING).log() / 2
            sources = [with_trend, memory.nearest_text_with_trend()]
            proposed = [source.topk(width).indices for source in sources]
            proposed += [_best_nonzero(source, width // 2) for source in (co_occurrence, freshness)]
            proposed.append(self._decode(state, item_head, width))
            given = torch.cat(proposed, dim=1)
        item, valid = _distinct(given)

        recent, weights = memory.recent
        similarity = network.vectors[item] @ network.vectors[recent].transpose(1, 2)
        similarity = similarity * (item[..., None] != recent[:, None])  # repeats have own signals
        visits = memory.visits.gather(1, item)
        signals = {
            "item_head": item_head.gather(1, item),
            "code_head": network.code_head.log_probability(state, network.codes[item])
            - self.log_sharing[item],
            "like_history": memory.text_similarity.gather(1, item) * 10,
            "like_newest": similarity[..., -1] * 10,
            "like_closest": (similarity * weights[:, None].sqrt()).amax(2).clamp(min=0) * 10,
            "near_copy": (similarity.clamp(min=0) ** 4 * weights[:, None].sqrt()).amax(2) * 10,
            "co_occurrence": (co_occurrence.gather(1, item) * 20).log1p(),
            "seen": (visits > 0) * 4.0,
            "visits": visits.clamp(min=1).log(),
            "seen_lately": freshness.gather(1, item).log1p() * 4,
            "seen_just_now": memory.by_item(memory.same_time).gather(1, item).clamp(max=1) * 4,
            "trend": (counts.trend[item] + SMOOTHING).log(),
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

    def _decode(self, state: Tensor, item_head: Tensor, width: int) -> Tensor:
        """The items of the likeliest IDs. The item head decides among those that share an ID."""
        next_code = partial(self.network.code_head.next_code, state)
        leaves, _ = self.trie.search(next_code, len(state), width)
        found = torch.zeros(len(state), self.trie.n_leaves, dtype=torch.bool)
        found = found.scatter_(1, leaves, True).index_select(1, self.trie.item_leaf)
        scores, items = item_head.masked_fill(~found, -torch.inf).topk(width)
        return items.masked_fill(scores == -torch.inf, -1)


def _best_nonzero(scores: Tensor, most: int) -> Tensor:
    values, items = scores.topk(most)
    return items.masked_fill(values == 0, -1)


def _distinct(items: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's distinct items, in order, and which places hold one."""
    items = items.sort(dim=1, descending=True).values
    items[:, 1:].masked_fill_(items[:, 1:] == items[:, :-1], -1)
    most = max(1, int((items >= 0).sum(1).max()))
    items = items.sort(dim=1, descending=True).values[:, :most]
    return items.clamp(min=0), items >= 0
