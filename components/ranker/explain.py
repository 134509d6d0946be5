"""What a ranker has learned about time, and how it reads a history."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..arrays import Ints
from ..data.histories import Queries
from ..data.times import describe_duration
from ..evaluation.report import TimeScales
from .batch import Batch
from .dte import PRIMITIVES, Dte
from .model import Ranker


class Reading(NamedTuple):
    batch: Batch
    mixture: Tensor | None
    """[queries, 4], in the order of PRIMITIVES. None without DTE's macro module."""
    attention: Tensor
    """[queries, heads, length, length], of the last block. Each row sums to 1."""


@torch.no_grad()
def read(ranker: Ranker, queries: Queries, candidate: Ints, context: Ints) -> Reading:
    """For `readable` queries, with one candidate each, whose bursts enter the inputs."""
    batch, backbone = ranker.batch(queries, candidate[:, None], context), ranker.network.backbone
    events = ranker.network.embedding(batch, ranker.facts)[0].vectors
    mixture = None
    if isinstance(backbone.encoding, Dte) and (macro := backbone.encoding.macro):
        mixture = torch.zeros(len(queries), len(PRIMITIVES))
        kept = [name in macro.primitives for name in PRIMITIVES]
        mixture[:, kept] = macro.mixture(events, batch.timeline.real)
    return Reading(batch, mixture, backbone.full(events, batch.timeline)[1][:, 0])


def time_scales(ranker: Ranker) -> TimeScales:
    encoding, scales = ranker.network.backbone.encoding, TimeScales()
    if not isinstance(encoding, Dte):
        return scales
    if encoding.macro and "recency" in encoding.macro.primitives:
        scales.half_life_seconds = encoding.macro.half_life_seconds
        scales.half_life = describe_duration(scales.half_life_seconds)
    if encoding.micro:
        scales.order_strength = encoding.micro.log_strength.exp().item()
        scales.threshold_seconds = encoding.micro.threshold_seconds
    if scales.threshold_seconds is not None:
        scales.threshold = describe_duration(scales.threshold_seconds)
    return scales
