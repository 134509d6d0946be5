"""A transformer over the history, and a tower that scores each candidate against it."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..data.times import weekday
from ..training.layers import dropout, zero_embedding
from ..training.precision import Linear
from .backbone import Backbone, Start
from .batch import NO_EVENT, Batch
from .embedding import ItemEmbedding
from .facts import ItemFacts
from .schema import Schema
from .settings import RankerSettings
from .surprise import Surprises

_GAP_CODES = 32
_OVERLAP_FEATURES = 4


class Situation(nn.Module):
    """The request's context and, with `clock`, its hour, weekday and gap, as one vector."""

    offsets: Tensor

    def __init__(self, width: int, schema: Schema, clock: bool) -> None:
        super().__init__()
        self.clock = clock
        offsets = torch.as_tensor(schema.context_offsets)
        self.register_buffer("offsets", offsets[:-1], persistent=False)
        self.context = zero_embedding(int(offsets[-1]), width)
        self.hour, self.weekday = zero_embedding(24, width), zero_embedding(7, width)
        self.gap = zero_embedding(_GAP_CODES, width)

    def forward(self, batch: Batch) -> Tensor:
        situation: Tensor = self.context(batch.context + self.offsets).sum(1)
        if self.clock:
            gap = batch.timeline.age[:, -1].log1p().mul(1.5).long().clamp(max=_GAP_CODES - 2) + 1
            situation = (
                situation
                + self.hour(batch.hour_now % 24)
                + self.weekday(weekday(batch.hour_now))
                + self.gap(gap * (batch.label[:, -1] != NO_EVENT))
            )
        return situation


class RankerNetwork(nn.Module):
    calibration: Tensor

    def __init__(self, settings: RankerSettings, schema: Schema, n_rows: int, start: Start) -> None:
        super().__init__()
        self.settings, self.schema = settings, schema
        width, uses = settings.width, settings.features
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))
        self.embedding = ItemEmbedding(settings, schema, n_rows)
        self.situation = None
        if "clock" in uses or schema.context:
            self.situation = Situation(width, schema, "clock" in uses)
        self.surprises = Surprises(schema, width, start.logit) if "rates" in uses else None

        n_inputs = (5 if self.situation else 3) * width + ("clock" in uses)
        n_inputs += ("overlap" in uses) * _OVERLAP_FEATURES * (len(schema.attributes) + 2)
        n_inputs += self.surprises.n_features if self.surprises else 0
        widths = [n_inputs, *settings.tower]
        layers = [(Linear(*pair), nn.LeakyReLU(settings.tower_leak)) for pair in pairwise(widths)]
        score = Linear(widths[-1], 1)
        nn.init.constant_(score.bias, start.logit)
        self.tower = nn.Sequential(*(part for pair in layers for part in pair), score)
        # Last, so that under one seed the variants of an encoding start alike in all else.
        self.backbone = Backbone(settings, start)
        if self.surprises:
            # At full size, the untrained state would drown the rates' good first guess.
            nn.init.constant_(
                self.backbone.get_parameter(f"blocks.{settings.blocks - 1}.final_norm.weight"), 0.2
            )

    def grown_to(self, n_rows: int) -> "RankerNetwork":
        """A copy for a catalogue that has grown at its end."""
        weights, table = self.state_dict(), self.embedding.field.weight.detach()
        growth = self.schema.attribute_offsets[-1] + n_rows - len(table)
        weights["embedding.field.weight"] = F.pad(table, (0, 0, 0, growth))
        copy = RankerNetwork(self.settings, self.schema, n_rows, Start())
        copy.load_state_dict(weights)
        return copy.eval()

    def forward(self, batch: Batch, facts: ItemFacts) -> Tensor:
        """Logits before calibration, as [batch, candidates]."""
        uses = self.settings.features
        history, candidates = self.embedding(batch, facts)
        state = self.backbone(history, batch.timeline).expand_as(candidates)
        inputs = [state, candidates, state * candidates]
        if self.situation:
            situation = self.situation(batch)[:, None].expand_as(candidates)
            inputs = [state, candidates, situation, inputs[2], situation * candidates]
        if self.training:
            inputs = [dropout(part, self.settings.dropout) for part in inputs]
        if "overlap" in uses or self.surprises:
            like = _shared_fields(batch, facts).to(history.vectors.dtype)
        if "overlap" in uses:
            inputs.append(_overlap(batch, like))
        if "clock" in uses:
            inputs.append(batch.burst_now[..., None])
        guess = 0
        if self.surprises:
            if self.schema.text_width:
                like = torch.cat([like, _shared_words(batch, facts)[:, :, None]], dim=2)
            guess, features = self.surprises(batch, batch.expected, history, candidates, like)
            inputs.append(features)
        logits: Tensor = guess + self.tower(torch.cat(inputs, dim=2))[..., 0]
        return logits


def _shared_fields(batch: Batch, facts: ItemFacts) -> Tensor:
    """[batch, candidates, fields, length]"""
    history = F.embedding(batch.item, facts.fields).mT.contiguous()
    candidates = F.embedding(batch.candidate, facts.fields)
    return history[:, None] == candidates.masked_fill(candidates == 0, -1)[..., None]


def _shared_words(batch: Batch, facts: ItemFacts) -> Tensor:
    """[batch, candidates, length]. Squared, so that only close texts count."""
    cosine = F.embedding(batch.candidate, facts.text) @ F.embedding(batch.item, facts.text).mT
    return cosine.relu().square()


def _overlap(batch: Batch, like: Tensor) -> Tensor:
    """How the user took earlier events: all of them, and those that share each field."""
    outcome = torch.stack([batch.label == 1, batch.label == 0], dim=2).to(like.dtype)
    fresh = (1 + batch.timeline.age[..., None] / 3600).rsqrt()
    outcome = torch.cat([outcome, outcome * fresh], dim=2)
    shared = (like.flatten(1, 2) @ outcome).view(*batch.candidate.shape, -1)
    overall = outcome.sum(1, keepdim=True).expand(-1, shared.shape[1], -1)
    return torch.cat([overall, shared], dim=2).log1p()
