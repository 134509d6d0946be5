"""Causal sequence models over one token for each event."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...data.times import SECOND
from ...training.layers import dropout, zero_embedding
from ...training.precision import Linear
from ..settings import GeneratorSettings
from .tokens import Tokens

_GAP_BUCKETS = 64


class Backbone(nn.Module):
    """They differ in how they know order: our transformer by a bias that falls with distance,
    SASRec by learned positions, and HSTU by a learned bias of distance and time gap."""

    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        self.settings = settings
        if settings.backbone == "sasrec":
            self.position = zero_embedding(settings.history, settings.width)
        if settings.backbone == "hstu":
            self.by_distance = zero_embedding(settings.history, settings.heads)
            self.by_gap = zero_embedding(_GAP_BUCKETS, settings.heads)
        block = _HstuBlock if settings.backbone == "hstu" else _TransformerBlock
        self.blocks = nn.ModuleList(block(settings) for _ in range(settings.blocks))
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, inputs: Tensor, tokens: Tokens, newest_only: bool) -> Tensor:
        """[queries, length or 1, width], from inputs of about unit length."""
        settings, place = self.settings, torch.arange(inputs.shape[1])
        distance = place[:, None] - place
        bias = torch.zeros(())
        if settings.backbone == "transformer":
            slopes = 2.0 ** -torch.linspace(0, 6, settings.heads, device=inputs.device)
            bias = -slopes[:, None, None] * distance
        elif settings.backbone == "sasrec":
            inputs = inputs + self.position((tokens.real.cumsum(1) - 1).clamp(min=0))
        else:
            by_time = self.by_gap(_gaps_until_next(tokens)).permute(0, 3, 1, 2)
            bias = self.by_distance(distance.clamp(min=0)).permute(2, 0, 1) + by_time
        visible = (distance >= 0) & tokens.real[:, None, None, :] | (distance == 0)
        hidden = dropout(inputs, settings.dropout * self.training) * settings.width**0.5
        mask = torch.where(visible, bias, -torch.inf)
        for number, block in enumerate(self.blocks, start=1):
            is_last = newest_only and number == len(self.blocks)
            hidden = block(hidden, mask, slice(-1 if is_last else None, None))
        state: Tensor = self.norm(hidden)
        return state


class _TransformerBlock(nn.Module):
    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        width = settings.width
        self.heads, self.dropout = settings.heads, settings.dropout
        self.project = nn.Sequential(nn.LayerNorm(width), Linear(width, 3 * width))
        self.merge = Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), Linear(width, 2 * width), nn.GELU(), Linear(2 * width, width)
        )

    def forward(self, hidden: Tensor, mask: Tensor, rows: slice) -> Tensor:
        rate = self.dropout * self.training
        query, key, value = _by_head(self.project(hidden), 3, self.heads)
        attended = F.scaled_dot_product_attention(query[:, :, rows], key, value, mask[:, :, rows])
        hidden = hidden[:, rows] + dropout(self.merge(attended.transpose(1, 2).flatten(2)), rate)
        return hidden + dropout(self.feed_forward(hidden), rate)


class _HstuBlock(nn.Module):
    """Attention without a softmax, and a gate in place of the feed-forward layer."""

    def __init__(self, settings: GeneratorSettings) -> None:
        super().__init__()
        width, self.settings = settings.width, settings
        self.project = nn.Sequential(nn.LayerNorm(width), Linear(width, 4 * width), nn.SiLU())
        self.norm = nn.LayerNorm(width)
        self.merge = Linear(width, width)

    def forward(self, hidden: Tensor, mask: Tensor, rows: slice) -> Tensor:
        settings = self.settings
        query, key, value, gate = _by_head(self.project(hidden), 4, settings.heads)
        query, gate, mask = (part[:, :, rows] for part in (query, gate, mask))
        scores = (query @ key.mT + mask).masked_fill(mask.isinf(), 0)  # SiLU(0) is 0
        weights = F.silu(scores) / settings.history
        attended = self.norm((weights @ value).transpose(1, 2).flatten(2))
        gated = attended * gate.transpose(1, 2).flatten(2)
        merged: Tensor = self.merge(dropout(gated, settings.dropout * self.training))
        return hidden[:, rows] + merged


def _gaps_until_next(tokens: Tokens) -> Tensor:
    """Log buckets of the time from event j to the event that token i predicts: [queries, i, j]."""
    seconds = np.abs(tokens.time[:, 1:, None] - tokens.time[:, None, :-1]) / SECOND
    return torch.as_tensor(np.log1p(seconds) * 3).long().clamp(max=_GAP_BUCKETS - 1)


def _by_head(projected: Tensor, parts: int, heads: int) -> Tensor:
    """[parts, queries, heads, length, width / heads]"""
    return projected.view(*projected.shape[:2], parts, heads, -1).permute(2, 0, 3, 1, 4)
