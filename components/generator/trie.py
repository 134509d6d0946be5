"""The valid semantic IDs as tensors, and a beam search that never leaves them."""

from collections.abc import Callable

import torch
from torch import Tensor

NextCode = Callable[[Tensor], Tensor]
"""From prefixes [queries, beams, level] to log probabilities [queries, beams, codes]."""


class Trie:
    """Nodes are numbered level by level in sorted order, so a node's children are a range."""

    def __init__(self, item_codes: Tensor, size: int) -> None:
        self.first_child: list[Tensor] = []  # a level: [nodes + 1]
        self.code: list[Tensor] = []  # a level: [children]
        node = torch.zeros(len(item_codes), dtype=torch.long)
        n_nodes = 1
        for codes in item_codes.T:
            edges, node = torch.unique(node * size + codes, return_inverse=True)
            self.first_child.append(torch.searchsorted(edges, torch.arange(n_nodes + 1) * size))
            self.code.append(edges % size)
            n_nodes = len(edges)
        self.item_leaf = node
        self.n_leaves = n_nodes
        self.widest = [int(first.diff().max()) for first in self.first_child]

    def search(self, next_code: NextCode, n_queries: int, beam: int) -> tuple[Tensor, Tensor]:
        """The likeliest leaves and their log probabilities, both [queries, at most beam].

        ChronoID, Eq. 1. All queries and beams advance together, one step for each level.
        """
        node = torch.zeros(n_queries, 1, dtype=torch.long)
        score = torch.zeros(n_queries, 1)
        prefix = torch.zeros(n_queries, 1, 0, dtype=torch.long)
        for first_child, code, widest in zip(self.first_child, self.code, self.widest, strict=True):
            child = first_child[node][..., None] + torch.arange(widest)  # [queries, beams, widest]
            exists = child < first_child[node + 1][..., None]
            child = child.clamp(max=len(code) - 1)
            extended = score[..., None] + next_code(prefix).gather(2, code[child])
            extended = extended.masked_fill(~exists, -torch.inf).flatten(1)
            # Every node has a child, so at least this many extensions are valid.
            score, best = extended.topk(min(beam, len(code)))
            node = child.flatten(1).gather(1, best)
            kept = prefix.take_along_dim((best // widest)[..., None], dim=1)
            prefix = torch.cat([kept, code[node][..., None]], dim=2)
        return node, score
