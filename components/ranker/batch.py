"""From histories and candidates to the ranker's input tensors."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..arrays import Bools, Ints
from ..data.histories import Queries
from .facts import ItemFacts
from .rates import Expected
from .schema import Schema
from .settings import RankerSettings
from .timeline import Timeline

NO_EVENT = 2
"""The label of padding, and of the placeholder that stands for an empty history."""
# So that a request without its context, or without its history's, still gets a sound probability.
_CONTEXT_DROPOUT, _PAST_CONTEXT_DROPOUT = 0.03, 0.1


class Batch(NamedTuple):
    """Items are numbered from 1 here, and 0 is unknown. So is a context code of 0."""

    item: Tensor
    """[batch, length], as is `label`."""
    label: Tensor
    past_context: Tensor
    """[batch, length, context columns]"""
    timeline: Timeline
    candidate: Tensor
    """[batch, candidates], as is `burst_now`."""
    burst_now: Tensor
    hour_now: Tensor
    """[batch], in wall-clock hours since 1970."""
    context: Tensor
    """[batch, context columns]"""
    expected: Expected | None


def make_batch(
    queries: Queries,
    candidates: Ints,
    context: Ints,
    facts: ItemFacts,
    schema: Schema,
    settings: RankerSettings,
    training: bool = False,
) -> Batch:
    events, real = queries.latest(settings.history)
    label = np.where(real, events.label, NO_EVENT)
    time = np.where(real, events.time, queries.time[:, None])
    hour = np.where(real, events.hour, queries.hour[:, None])
    item, candidate = (
        np.where(items + 1 < len(facts.fields), items + 1, 0)
        for items in (np.where(real, events.item, -1), candidates)
    )
    past_context = np.zeros((*real.shape, context.shape[1]), dtype=np.int64)
    if events.context is not None:
        past_context = events.context * real[..., None]
    if training and context.size:
        context = context * _kept(context.shape, _CONTEXT_DROPOUT)
        for shape in (past_context.shape, (len(context), 1, 1)):
            past_context = past_context * _kept(shape, _PAST_CONTEXT_DROPOUT)
    real[:, -1] = True

    entity = facts.entity.numpy()[candidate]
    burst = np.zeros((len(real), 1, real.shape[1]), dtype=np.float32)
    if settings.reads_past_bursts:
        burst = facts.bursts.at(entity[:, :, None], hour[:, None])
    offsets, tensor, expected = schema.context_offsets[:-1], torch.as_tensor, None
    if facts.rates:
        past = item, past_context + offsets
        expected = facts.rates.at(queries.time, *past, candidate, context + offsets)
    return Batch(
        tensor(item),
        tensor(label),
        tensor(past_context),
        Timeline(*map(tensor, (time, hour, real, queries.time, burst))),
        tensor(candidate),
        tensor(facts.bursts.at(entity, queries.hour[:, None])),
        tensor(queries.hour),
        tensor(context),
        expected,
    )


def _kept(shape: tuple[int, ...], rate: float) -> Bools:
    return (torch.rand(shape) >= rate).numpy(force=True)
