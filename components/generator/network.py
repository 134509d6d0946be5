"""A causal transformer with one token for each event, and two heads."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..codebook.codebook import Codebook
from ..codebook.time_codes import FIRST_EVENT, TimeCodes
from ..data.histories import Queries
from ..training.layers import zero_embedding
from .code_head import CodeHead
from .settings import GeneratorSettings


class Tokens(NamedTuple):
    """Each [queries, length]. "Next" is the following event or, in the last column, the query."""

    item: Tensor
    real: Tensor
    gap: Tensor
    next_gap: Tensor
    next_hour: Tensor
    next_weekday: Tensor


def tokenize(queries: Queries, codes: TimeCodes, history: int) -> Tokens:
    # One event more than is read, to know the gap before the oldest token.
    events, real = queries.latest(history + 1)
    next_gap = codes.gap(np.diff(events.time, append=queries.time[:, None]))
    next_hour = np.concatenate([events.hour[:, 1:], queries.hour[:, None]], axis=1)
    gap = np.full_like(next_gap, FIRST_EVENT)
    gap[:, 1:] = np.where(real[:, :-1], next_gap[:, :-1], FIRST_EVENT)
    columns = (events.item, real, gap, next_gap, codes.hour(next_hour), codes.weekday(next_hour))
    return Tokens(*(torch.from_numpy(column[:, -history:]) for column in columns))


class GeneratorNetwork(nn.Module):
    vectors: Tensor
    codes: Tensor
    slopes: Tensor

    def __init__(
        self, settings: GeneratorSettings, codebook: Codebook, vectors: Tensor, codes: Tensor
    ) -> None:
        super().__init__()
        self.settings, self.codebook = settings, codebook
        width = settings.width
        self.register_buffer("vectors", vectors)
        self.register_buffer("codes", codes)
        slopes = 2.0 ** -torch.linspace(0, 6, settings.heads)
        self.register_buffer("slopes", slopes[:, None, None], persistent=False)

        self.text = nn.Linear(vectors.shape[1], width, bias=False)
        nn.init.orthogonal_(self.text.weight)
        self.code = zero_embedding(codebook.levels * codebook.size, width)
        self.own = zero_embedding(len(vectors), width)
        self.gap = zero_embedding(codebook.time.n_gap_codes, width)
        self.next_gap = zero_embedding(codebook.time.n_gap_codes, width)
        self.next_hour = zero_embedding(24, width)
        self.next_weekday = zero_embedding(7, width)
        self.blocks = nn.ModuleList(_Block(settings) for _ in range(settings.blocks))
        self.norm = nn.LayerNorm(width)
        self.code_head = CodeHead(width, codebook.levels, codebook.size)

    def grown(self, n_items: int) -> "GeneratorNetwork":
        """A copy with room for later items, of which nothing is known yet."""
        weights = self.state_dict()
        blank = torch.zeros(n_items - len(self.vectors), self.vectors.shape[1])
        weights["vectors"] = torch.cat([self.vectors, blank])
        weights["codes"] = torch.cat([self.codes, self.codebook.text_codes(blank)])
        weights["own.weight"] = F.pad(weights["own.weight"], (0, 0, 0, len(blank)))
        copy = GeneratorNetwork(self.settings, self.codebook, weights["vectors"], weights["codes"])
        copy.load_state_dict(weights)
        return copy.eval()

    def items(self, index: Tensor) -> Tensor:
        """Unit vectors [n, width]. An item that training never saw has only its text and codes."""
        own = self.own(index)
        if self.training:
            own = own * (torch.rand(len(index), 1) >= self.settings.item_dropout)
        codes = self.codes[index] + torch.arange(self.codebook.levels) * self.codebook.size
        from_codes = F.embedding_bag(codes, self.code.weight, mode="sum")
        return F.normalize(self.text(self.vectors[index]) + from_codes + own, dim=-1, eps=1e-3)

    def states(self, tokens: Tokens, items: Tensor) -> Tensor:
        """The state after each token, from the tokens' item vectors [queries, length, width]."""
        time = self.gap(tokens.gap) + self.next_gap(tokens.next_gap)
        time = time + self.next_hour(tokens.next_hour) + self.next_weekday(tokens.next_weekday)
        hidden = _dropout(items + time, self.settings.dropout * self.training)
        hidden = hidden * self.settings.width**0.5

        position = torch.arange(hidden.shape[1])
        distance = position[:, None] - position
        visible = (distance >= 0) & tokens.real[:, None, None, :] | (distance == 0)
        bias = torch.where(visible, -self.slopes * distance, -torch.inf)  # [queries, heads, L, L]
        for block in self.blocks:
            hidden = block(hidden, bias)
        state: Tensor = self.norm(hidden)
        return state

    def item_logits(self, state: Tensor, items: Tensor) -> Tensor:
        """The cosine head: [queries, items]."""
        return (F.normalize(state, dim=-1) / self.settings.temperature) @ items.T


class _Block(nn.Module):
    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        width = settings.width
        self.heads, self.dropout = settings.heads, settings.dropout
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, hidden: Tensor, bias: Tensor) -> Tensor:
        rate = self.dropout * self.training
        parts = self.project(hidden).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(parts[0], parts[1], parts[2], attn_mask=bias)
        hidden = hidden + _dropout(self.merge(attended.transpose(1, 2).flatten(2)), rate)
        return hidden + _dropout(self.feed_forward(hidden), rate)


def _dropout(values: Tensor, rate: float) -> Tensor:
    # On a CPU, uniform noise is several times cheaper than the Bernoulli noise of F.dropout.
    return values * torch.rand_like(values).ge_(rate).div_(1 - rate) if rate else values
