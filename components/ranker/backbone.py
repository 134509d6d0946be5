"""The causal transformer over a history, with any time encoding."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from ..training.layers import rows_of
from . import baseline_encodings
from .attention import Block
from .dte import Dte
from .encoding import TimeEncoding
from .history import History
from .settings import RankerSettings
from .timeline import Timeline


class Start(NamedTuple):
    """Where the learned scales start. Training takes them from the log."""

    half_life_seconds: float = 86_400
    threshold_seconds: float = 60
    logit: float = 0.0


def make_encoding(settings: RankerSettings, start: Start) -> TimeEncoding:
    width, heads = settings.width, settings.heads
    scales = start.half_life_seconds, start.threshold_seconds
    makers: dict[str, Callable[[], TimeEncoding]] = {
        "dte": lambda: Dte(width, *scales, settings.without, settings.gate_projection),
        "none": TimeEncoding,
        "sinusoidal": baseline_encodings.Sinusoidal,
        "rope": baseline_encodings.Rope,
        "alibi": lambda: baseline_encodings.Alibi(heads),
        "bst": lambda: baseline_encodings.Bst(width),
        "tisasrec": lambda: baseline_encodings.TiSasRec(width),
        "rab": lambda: baseline_encodings.Rab(heads),
        "bst_alibi": lambda: baseline_encodings.BstAlibi(width, heads),
    }
    return makers[settings.encoding]()


class Backbone(nn.Module):
    def __init__(self, settings: RankerSettings, start: Start) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            Block(settings.width, settings.heads) for _ in range(settings.blocks)
        )
        self.encoding = make_encoding(settings, start)

    def forward(self, events: History, timeline: Timeline) -> Tensor:
        """The newest event's output, as [batch, candidates or 1, width].

        Candidates differ only in their bursts, so all those without one share a single state.
        """
        bursts = timeline.burst
        if bursts.shape[1] > 1:
            bursting = bursts.any(2)
            n_states = int(bursting.sum(1).max()) + 1
            if n_states < bursts.shape[1]:
                chosen = (~bursting).argsort(dim=1, stable=True)[:, :n_states, None]
                fewer = replace(timeline, burst=bursts.take_along_dim(chosen, 1))
                states = self._last_row(events, fewer).expand(-1, n_states, -1)
                place = torch.where(bursting, bursting.cumsum(1) - 1, n_states - 1)
                first = torch.arange(len(states))[:, None] * n_states
                return rows_of(states.flatten(0, 1), first + place)
        return self._last_row(events, timeline)

    def full(self, events: Tensor, timeline: Timeline) -> tuple[Tensor, Tensor]:
        """The same output from every row of every block, and the last block's attention.

        That is [batch, candidates or 1, heads, length, length].
        """
        return self._plain(events, timeline, last_rows=events.shape[1])

    def _last_row(self, history: History, timeline: Timeline) -> Tensor:
        encoding, events = self.encoding, history.vectors
        if len(self.blocks) > 1 or not encoding.foldable:
            return self._plain(events, timeline, last_rows=1)[0]
        inputs = encoding.inputs(events, timeline)
        return cast(Block, self.blocks[0]).folded(
            history if inputs is events else History(inputs),
            encoding.signal(events, timeline),
            encoding.attention_mask(timeline, rows=1),
        )

    def _plain(self, events: Tensor, timeline: Timeline, last_rows: int) -> tuple[Tensor, Tensor]:
        batch, length, _ = events.shape
        hidden = self.encoding.inputs(events, timeline)
        if signal := self.encoding.signal(events, timeline):
            hidden = (hidden[:, None] + signal.strength[..., None] * signal.direction).flatten(0, 1)
            timeline = timeline.for_each_candidate(signal.strength.shape[1])
        for number, block in enumerate(self.blocks, start=1):
            rows = last_rows if number == len(self.blocks) else length
            hidden, weights = block(hidden, self.encoding, timeline, rows)
        return hidden[:, -1].unflatten(0, (batch, -1)), weights.unflatten(0, (batch, -1))
