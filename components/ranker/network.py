"""DTE's transformer over the history, and a tower that scores each candidate against it."""

from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..training.layers import zero_embedding
from .attention import LastRowBlock
from .dte import MacroTemporal, MicroSequential
from .features import NO_EVENT, Batch, Schema
from .settings import RankerSettings

_CONTEXT_DROPOUT = 0.03  # so that a request without its context still gets a sound probability
_GAP_CODES = 32
_OVERLAP_FEATURES = 4


class TimeScales(NamedTuple):
    """Where the learned half-life and threshold start, in seconds."""

    half_life: float = 86_400
    threshold: float = 60


class RankerNetwork(nn.Module):
    fields: Tensor
    offsets: Tensor
    context_offsets: Tensor
    calibration: Tensor

    def __init__(
        self, settings: RankerSettings, schema: Schema, fields: Tensor, scales: TimeScales
    ) -> None:
        super().__init__()
        self.settings, self.schema = settings, schema
        width = settings.width
        # The item's own rows come last, so that the table can grow at its end.
        sizes = torch.tensor([0, *(vocabulary.size for vocabulary in schema.attributes)]).cumsum(0)
        context_sizes = torch.tensor([0, *(column.size for column in schema.context)]).cumsum(0)
        self.register_buffer("fields", fields, persistent=False)
        self.register_buffer("offsets", sizes.roll(1), persistent=False)
        self.register_buffer("context_offsets", context_sizes[:-1], persistent=False)
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

        self.field = zero_embedding(int(sizes[-1]) + len(fields), width)
        self.label = nn.Embedding(3, width)
        nn.init.normal_(self.label.weight, std=width**-0.5)
        self.macro = MacroTemporal(width, scales.half_life)
        self.micro = MicroSequential(scales.threshold)
        self.block = LastRowBlock(width, settings.heads)

        self.context = zero_embedding(int(context_sizes[-1]), width)
        self.hour, self.weekday = zero_embedding(24, width), zero_embedding(7, width)
        self.gap = zero_embedding(_GAP_CODES, width)
        n_inputs = 5 * width + _OVERLAP_FEATURES * (fields.shape[1] + 1) + 1
        widths = [n_inputs, *settings.tower]
        layers = [(nn.Linear(*pair), nn.ReLU()) for pair in pairwise(widths)]
        self.tower = nn.Sequential(*(part for pair in layers for part in pair))
        self.tower.append(nn.Linear(widths[-1], 1))

    def with_items(self, fields: Tensor) -> "RankerNetwork":
        """A copy for a catalogue that has grown at its end."""
        weights = self.state_dict()
        growth = len(fields) - len(self.fields)
        weights["field.weight"] = F.pad(weights["field.weight"], (0, 0, 0, growth))
        copy = RankerNetwork(self.settings, self.schema, fields, TimeScales())
        copy.load_state_dict(weights)
        return copy.eval()

    def forward(self, batch: Batch) -> Tensor:
        """Logits before calibration, as [batch, candidates]."""
        events, candidates = self.embed(batch)
        state = self.history_state(batch, events)
        situation = self._situation(batch)[:, None].expand_as(candidates)
        inputs = [
            state,
            candidates,
            situation,
            state * candidates,
            situation * candidates,
            self._overlap(batch),
            batch.burst_now[..., None],
        ]
        logits: Tensor = self.tower(torch.cat(inputs, dim=2))[..., 0]
        return logits

    def embed(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The events and the candidates. An item is the sum of its own and attribute embeddings.

        The sums are worked out once for each item and label, so the large tensor is a lookup.
        """
        used, place = _renumber(torch.cat([batch.item, batch.candidate], dim=1), len(self.fields))
        fields = self.fields[used]
        if self.training:
            fields[:, 0] *= torch.rand(len(used)) >= self.settings.item_dropout
        table = F.embedding_bag(fields + self.offsets, self.field.weight, mode="sum")
        history, candidates = place.split([batch.item.shape[1], batch.candidate.shape[1]], dim=1)
        labelled = (table[:, None] + self.label.weight).flatten(0, 1)
        events = F.embedding(history * len(self.label.weight) + batch.label, labelled)
        return events, F.embedding(candidates, table)

    def history_state(self, batch: Batch, events: Tensor) -> Tensor:
        """[batch, candidates, width]"""
        # The gate reads the embeddings without training them, which saves a third of a step.
        mixture = self.macro.mixture(events.detach(), batch.real.to(events.dtype))
        signal = self.macro(mixture, batch.age, batch.hour, batch.weekday, batch.burst)
        places_back = torch.arange(events.shape[1] - 1, -1, -1)
        bias = self.micro(batch.before_newest, places_back).masked_fill(~batch.real, -torch.inf)
        state: Tensor = self.block(events, self.macro.direction, signal, bias)
        return state

    def _situation(self, batch: Batch) -> Tensor:
        context = batch.context
        if self.training:
            context = context * (torch.rand(context.shape) >= _CONTEXT_DROPOUT)
        gap = batch.age[:, -1].log1p().mul(1.5).long().clamp(max=_GAP_CODES - 2) + 1
        situation: Tensor = (
            self.context(context + self.context_offsets).sum(1)
            + self.hour(batch.hour_now)
            + self.weekday(batch.weekday_now)
            + self.gap(gap * (batch.label[:, -1] != NO_EVENT))
        )
        return situation

    def _overlap(self, batch: Batch) -> Tensor:
        """How the user took earlier events: all of them, and those that share each field."""
        history = self.fields[batch.item].mT  # [batch, fields, length]
        candidates = self.fields[batch.candidate][..., None]  # [batch, candidates, fields, 1]
        shared = (history[:, None] == candidates) & (candidates > 0)
        shared = F.pad(shared, (0, 0, 1, 0), value=True).to(batch.age.dtype)
        outcome = torch.stack([batch.label == 1, batch.label == 0], dim=2).to(batch.age.dtype)
        fresh = (1 + batch.age[..., None] / 3600).rsqrt()
        counts = shared.flatten(1, 2) @ torch.cat([outcome, outcome * fresh], dim=2)
        return counts.log1p().view(*batch.candidate.shape, -1)


def _renumber(items: Tensor, n_items: int) -> tuple[Tensor, Tensor]:
    """The distinct items, and each one's place among them."""
    if n_items > 8 * items.numel():
        return tuple(items.unique(return_inverse=True))
    # Counting is several times quicker than the sort in unique.
    present = torch.bincount(items.flatten()) > 0
    return present.nonzero()[:, 0], (present.cumsum(0) - 1)[items]
