"""The valid semantic IDs as tensors, and a beam search that never leaves them."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from .groups import Groups

NextCode = Callable[[Tensor], Tensor]
"""From prefixes [queries, beams, level] to log probabilities [queries, beams, codes]."""


class Trie:
    """Nodes are numbered level by level in sorted order, so a node's children are a range."""

    def __init__(self, item_codes: Tensor, size: int) -> None:
        self.first_child: list[Tensor] = []  # a level: [nodes + 1]
        self.code: list[Tensor] = []  # a level: [children]
        self.item_node: list[Tensor] = []  # a level: [items]
        node = torch.zeros(len(item_codes), dtype=torch.long)
        n_nodes = 1
        for codes in item_codes.T:
            edges, node = torch.unique(node * size + codes, return_inverse=True)
            self.first_child.append(torch.searchsorted(edges, torch.arange(n_nodes + 1) * size))
            self.code.append(edges % size)
            self.item_node.append(node)
            n_nodes = len(edges)
        self.item_leaf, self.n_leaves = node, n_nodes
        self.widest = [int(first.diff().max()) for first in self.first_child]

    def search(
        self, next_code: NextCode, n_queries: int, beam: int, allowed: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The likeliest leaves and their log probabilities, both [queries, at most beam].

        ChronoID, Eq. 1. All queries and beams advance together, one step for each level. With
        `allowed` [queries or 1, items], a beam enters only branches that hold an allowed item,
        and places that no such leaf can fill have a score of -inf.
        """
        node = torch.zeros(n_queries, 1, dtype=torch.long)
        score = torch.zeros(n_queries, 1)
        prefix = torch.zeros(n_queries, 1, 0, dtype=torch.long)
        for level, (first_child, code) in enumerate(zip(self.first_child, self.code, strict=True)):
            widest = self.widest[level]
            child = first_child[node][..., None] + torch.arange(widest)  # [queries, beams, widest]
            is_open = (child < first_child[node + 1][..., None]).flatten(1)
            child = child.clamp(max=len(code) - 1)
            extended = (score[..., None] + next_code(prefix).gather(2, code[child])).flatten(1)
            child = child.flatten(1)
            if allowed is not None:
                below = torch.zeros(len(allowed), len(code))
                below.index_add_(1, self.item_node[level], allowed.float())
                is_open &= below.expand(n_queries, -1).gather(1, child) > 0
            score, best = extended.masked_fill(~is_open, -torch.inf).topk(min(beam, len(code)))
            node = child.gather(1, best)
            kept = prefix.take_along_dim((best // widest)[..., None], dim=1)
            prefix = torch.cat([kept, code[node][..., None]], dim=2)
        return node, score

    def item_scores(
        self, next_code: NextCode, n_queries: int, beam: int, allowed: Tensor | None = None
    ) -> Tensor:
        """The log probability of each item's ID where the search found it, and else -inf."""
        leaves, scores = self.search(next_code, n_queries, beam, allowed)
        nowhere = torch.full((n_queries, self.n_leaves), -torch.inf, dtype=scores.dtype)
        by_item = nowhere.scatter_reduce_(1, leaves, scores, "amax").index_select(1, self.item_leaf)
        return by_item if allowed is None else by_item.masked_fill_(~allowed, -torch.inf)

    def found(self, leaves: Tensor, scores: Tensor) -> Tensor:
        """Whether a search reached each leaf: [queries, leaves]."""
        marks = torch.zeros(len(leaves), self.n_leaves + 1, dtype=torch.bool)
        return marks.scatter_(1, leaves.where(scores > -torch.inf, self.n_leaves), True)[:, :-1]

    @cached_property
    def leaves(self) -> Groups:
        return Groups(self.item_leaf, self.n_leaves)

    def log_shares(self, weights: Tensor) -> Tensor:
        """Each item's share of the weight of all the items that have its ID."""
        totals = torch.zeros(self.n_leaves).index_add_(0, self.item_leaf, weights)
        return (weights / totals[self.item_leaf]).log()
