"""The places where time and order can enter the backbone."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .timeline import Timeline


class Signal(NamedTuple):
    """Adds `strength * direction` to each input. Kept apart, so that candidates share a pass."""

    direction: Tensor
    """[width]"""
    strength: Tensor
    """[batch, candidates or 1, length]"""


class TimeEncoding(nn.Module):
    """An encoding overrides the places that it uses. As it stands, it is the encoding `none`.

    `rows` is the number of newest events that attend: 1, or the whole length.
    """

    foldable = True
    """False where `rotate` or `intervals` is used, since each event then needs its own key."""

    def inputs(self, events: Tensor, timeline: Timeline) -> Tensor:
        """The events, [batch, length, width], with whatever is the same for every candidate."""
        return events

    def signal(self, events: Tensor, timeline: Timeline) -> Signal | None:
        return None

    def bias(self, timeline: Timeline, rows: int) -> Tensor:
        """Added to the attention scores. It broadcasts to [batch, heads, rows, length]."""
        return torch.zeros((), device=timeline.time.device)

    def rotate(self, vectors: Tensor, places_back: Tensor) -> Tensor:
        """Queries or keys, [batch, heads, places, head width]."""
        return vectors

    def intervals(self, timeline: Timeline, rows: int) -> Tensor | None:
        """Added to each pair's key and value, as [batch, rows, length, width]."""
        return None

    def attention_mask(self, timeline: Timeline, rows: int | None = None) -> Tensor:
        """The bias as [batch, heads or 1, rows, length], with -inf on later events and padding."""
        rows = rows or timeline.time.shape[1]
        return torch.where(timeline.hidden(rows)[:, None], -torch.inf, self.bias(timeline, rows))
