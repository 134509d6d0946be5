"""What a log says of each item and context, as it stood at a few moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..arrays import Floats, Ints, sum_by
from ..data.dataset import Dataset
from ..data.trend import SMOOTHING, decayed_counts
from .effects import Effects
from .schema import Schema

N_RATES = 4
"""An item's effect on clicks, its audience's, its count and its trend."""
_AUDIENCE_PRIOR = 10
_SWEEPS, _LAST_SWEEPS = 3, 15
_PERIODS, _MOST_ROWS = 16, 1 << 24


class Expected(NamedTuple):
    """The rates of a batch, as they stood before each request."""

    past: Tensor
    """[batch, length, N_RATES]"""
    past_context: Tensor
    """[batch, length]: the summed effect of each event's context."""
    candidate: Tensor
    """[batch, candidates, N_RATES]"""
    context: Tensor
    """[batch]"""


@dataclass(frozen=True)
class Rates:
    """Each snapshot is fitted to the events strictly before its moment."""

    moments: Tensor
    items: Tensor
    """[moments, items + 1, N_RATES]. Row 0 is the unknown item."""
    contexts: Tensor
    """[moments, context codes]"""
    attributes: Tensor
    """[attribute codes + 1], at the last moment. With the last entry, they sum to an effect."""

    @classmethod
    def fit(cls, data: Dataset, schema: Schema, fields: Ints, moments: Sequence[int]) -> Self:
        """`fields` is [items + 1, 1 + attributes], as in ItemFacts."""
        events, n_items = data.events, len(fields)
        context = schema.encode_context(data.table, len(data.table))
        columns = (*schema.context, *schema.attributes)
        effects = Effects([*(column.size for column in columns), n_items, data.user.max() + 1])
        items = np.zeros((len(moments), n_items, N_RATES), dtype=np.float32)
        contexts = np.zeros((len(moments), schema.context_offsets[-1]), dtype=np.float32)
        centre = 0.0
        for number, moment in enumerate(moments):
            known = events.time < moment
            past, user = events[known], data.user[known]
            item = past.item + 1
            count = np.bincount(item, minlength=n_items)
            items[number, :, 2] = np.log1p(count) / 4
            if past.label.any():
                trend = decayed_counts(past[past.label == 1], n_items - 1, schema.trend_half_life)
                items[number, 1:, 3] = np.log1p(trend / SMOOTHING) / 4
            if not (schema.labelled and known.any()):
                continue
            factors = [*context[known].T.copy(), *fields[item, 1:].T.copy(), item, user]
            effects.fit(factors, past.label, _LAST_SWEEPS if moment == moments[-1] else _SWEEPS)
            *by_attribute, own, by_user = effects.values[len(schema.context) :]
            effect = own + sum(map(np.take, by_attribute, fields[:, 1:].T))
            centre = float(np.average(effect, weights=count))
            items[number, 1:, 0] = effect[1:] - centre
            audience = sum_by(item, by_user[user] - by_user[user].mean(), n_items)
            items[number, :, 1] = 4 * audience / (count + _AUDIENCE_PRIOR)
            by_context = map(_centred, effects.values[: len(schema.context)], factors)
            contexts[number] = np.concatenate([[], *by_context])
        attributes = np.concatenate([*effects.values[len(schema.context) : -2], [-centre]])
        arrays = (np.array(moments), items, contexts, attributes.astype(np.float32))
        return cls(*map(torch.from_numpy, arrays))

    def latest(self) -> "Rates":
        """All that a stored model keeps. It then answers for earlier times too, as weights do."""
        return Rates(self.moments[-1:], self.items[-1:], self.contexts[-1:], self.attributes)

    def with_items(self, codes: Ints) -> "Rates":
        """With items that have no events. `codes` is [items, attributes], with their offsets."""
        rows = torch.zeros(len(self.items), len(codes), N_RATES)
        rows[:, :, 0] = self.attributes[codes].sum(1) + self.attributes[-1]
        return replace(self, items=torch.cat([self.items, rows], dim=1))

    def at(
        self, time: Ints, past: Ints, past_context: Ints, candidates: Ints, context: Ints
    ) -> Expected:
        """Context codes come with their offsets."""
        snapshot = (self.moments.numpy().searchsorted(time, "right") - 1).clip(min=0)[:, None]
        items, contexts = self.items.numpy(), self.contexts.numpy()
        rows, first = items.reshape(-1, N_RATES), snapshot * items.shape[1]
        arrays = (
            rows.take(first + past, axis=0),
            contexts[snapshot[..., None], past_context].sum(2),
            rows.take(first + candidates, axis=0),
            contexts[snapshot, context].sum(1),
        )
        return Expected(*map(torch.as_tensor, arrays))


def training_moments(data: Dataset) -> list[int]:
    """So that each row trains on rates from before it. Early ones come closer together."""
    periods = int(np.clip(_MOST_ROWS // len(data.items), 2, _PERIODS))
    shares = np.concatenate([[0, 1 / 8, 1 / 2], np.arange(1, periods)]) / periods
    moments = np.unique(np.quantile(data.events.time, shares, method="lower"))
    return [*moments.tolist(), data.newest_time + 1]


def _centred(values: Floats, levels: Ints) -> Floats:
    """Code 0 then stands for a context that was not given, and has the average effect."""
    return np.concatenate([[0], values[1:] - values[levels].mean()])
