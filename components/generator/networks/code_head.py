"""The decoder that writes a semantic ID code by code."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...training.precision import Linear

_WIDTH = 64


class CodeHead(nn.Module):
    """ChronoID, Eq. 1. The history is encoded once, and every prefix shares that state.

    The ID's time code is known when a request arrives, so it is part of the state.
    """

    def __init__(self, state_width: int, levels: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.read_state = nn.ModuleList(Linear(state_width, _WIDTH) for _ in range(levels))
        self.prefix = nn.Embedding(levels * size, _WIDTH)
        self.write_code = nn.ModuleList(Linear(_WIDTH, size) for _ in range(levels))

    def next_code(self, state: Tensor, prefix: Tensor) -> Tensor:
        """Log probabilities [queries, n, size], from [queries, width] and [queries, n, level]."""
        level = prefix.shape[2]
        hidden = self.read_state[level](state)[:, None]
        for earlier in range(level):
            hidden = hidden + self.prefix(prefix[..., earlier] + earlier * self.size)
        return F.log_softmax(self.write_code[level](F.gelu(hidden)), dim=-1)

    def log_probability(self, state: Tensor, codes: Tensor) -> Tensor:
        """Of whole IDs [queries, n, levels], as [queries, n]."""
        steps = [
            self.next_code(state, codes[..., :level]).take_along_dim(codes[..., level, None], 2)
            for level in range(codes.shape[2])
        ]
        return torch.cat(steps, dim=2).sum(2)
