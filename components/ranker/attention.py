"""A causal attention block, in its plain form and in a folded one for the last row."""

import math

import torch
from torch import Tensor, nn

from ..training.precision import Linear
from .encoding import Signal, TimeEncoding
from .history import History
from .timeline import Timeline


class Block(nn.Module):
    """Eq. 2 and 12. No norm stands between the inputs and the projections, or it could not fold."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = Linear(width, width)
        self.key = Linear(width, width, bias=False)  # a bias would cancel in the softmax
        self.value = Linear(width, width, bias=False)
        self.merge = Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            Linear(width, 4 * width), nn.ReLU(), Linear(4 * width, width)
        )
        self.final_norm = nn.LayerNorm(width)

    def forward(
        self, inputs: Tensor, encoding: TimeEncoding, timeline: Timeline, rows: int
    ) -> tuple[Tensor, Tensor]:
        """The newest rows' outputs, and their weights as [batch, heads, rows, length]."""
        places, asking = timeline.places_back, inputs[:, -rows:]
        queries, keys, values = (
            project(part).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for project, part in ((self.query, asking), (self.key, inputs), (self.value, inputs))
        )  # [batch, heads, rows or length, head width]
        queries = encoding.rotate(queries, places[-rows:]) / math.sqrt(queries.shape[3])
        scores = queries @ encoding.rotate(keys, places).mT
        intervals = encoding.intervals(timeline, rows)
        if intervals is not None:
            intervals = intervals.unflatten(3, (self.heads, -1))
            scores = scores + torch.einsum("bhrk,brlhk->bhrl", queries, intervals)
        weights = (scores + encoding.attention_mask(timeline, rows)).softmax(3)
        attended = weights @ values
        if intervals is not None:
            attended = attended + torch.einsum("bhrl,brlhk->bhrk", weights, intervals)
        return self._finish(asking, attended.transpose(1, 2).flatten(2)), weights

    def folded(self, events: History, signal: Signal | None, mask: Tensor) -> Tensor:
        """The last row's output as [batch, candidates or 1, width], with no event projected.

        The key projection is folded into the query, and the value projection comes after pooling.
        The signal is a rank-one term, so all candidates share the pass over `events`.
        `mask` is [batch, heads or 1, 1, length].
        """
        batch, length, width = events.vectors.shape
        key = self.key.weight.view(self.heads, -1, width) / math.sqrt(width // self.heads)
        value = self.value.weight.view(self.heads, -1, width)

        asking = newest = events.newest()
        if signal:
            strength, newest_strength = signal.strength[:, :, None], signal.strength[:, :, -1:]
            asking = newest + newest_strength * signal.direction  # [batch, candidates, width]
        parts = self.query(asking if asking.shape[1] == 1 else newest)
        if signal and asking.shape[1] > 1:
            # The query is linear in its input, so two parts serve any number of candidates.
            along = (self.query.weight @ signal.direction).expand_as(newest)
            parts = torch.cat([parts, along], dim=1)
        folded = torch.einsum("bphk,hkd->bphd", parts.unflatten(2, (self.heads, -1)), key)
        on_events = events.dotted(folded.flatten(1, 2)).view(batch, -1, self.heads, length)
        scores = on_events[:, :1] + mask.transpose(1, 2)  # [batch, candidates, heads, length]
        if signal:
            slope = folded @ signal.direction
            if parts.shape[1] > 1:
                slope = slope[:, :1] + newest_strength * slope[:, 1:]
                scores = scores.addcmul(newest_strength[..., None], on_events[:, 1:])
            scores = scores.addcmul_(slope[..., None], strength)
        weights = scores.softmax(3)

        if weights.shape[1] * (self.heads - 1) > width:  # projecting each event is then cheaper
            values = self.value(events.vectors).unflatten(2, (self.heads, -1)).transpose(1, 2)
            attended = (weights.transpose(1, 2) @ values).transpose(1, 2)
        else:
            pooled = events.pooled(weights.flatten(1, 2)).view(batch, -1, self.heads, width)
            attended = torch.einsum("bchd,hkd->bchk", pooled, value)
        if signal:
            carried = (weights * strength).sum(3, keepdim=True)
            attended = attended.addcmul(carried, value @ signal.direction)
        return self._finish(asking, attended.flatten(2))

    def _finish(self, inputs: Tensor, attended: Tensor) -> Tensor:
        hidden = self.norm(inputs + self.merge(attended))
        output: Tensor = self.final_norm(hidden + self.feed_forward(hidden))
        return output
