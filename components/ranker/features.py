"""From histories and candidates to the ranker's input tensors."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from ..arrays import Ints
from ..data.catalog import ATTRIBUTE
from ..data.dataset import Dataset
from ..data.histories import Queries
from ..data.ingest import CONTEXT
from ..data.times import SECOND, weekday
from ..data.vocabulary import Vocabulary, encode_columns, fit_vocabularies
from ..errors import ChronoRecError
from ..settings import Settings
from .burst import Bursts
from .settings import RankerSettings

NO_EVENT = 2
"""The label of the placeholder that stands for an empty history."""


class Schema(Settings):
    """What training fixed about the log."""

    labelled: bool
    attributes: list[Vocabulary]
    context: list[Vocabulary]

    @classmethod
    def fit(cls, train: Dataset) -> Self:
        return cls(
            labelled=train.info.labelled,
            attributes=fit_vocabularies(train.items, ATTRIBUTE),
            context=fit_vocabularies(train.table, CONTEXT),
        )

    def encode_context(self, table: pl.DataFrame, rows: int) -> Ints:
        return encode_columns(table, self.context, rows)


class Batch(NamedTuple):
    """Items are numbered from 1 here, and 0 is unknown. Times are in seconds."""

    item: Tensor
    """[batch, length], as is each field down to `before_newest`."""
    real: Tensor
    label: Tensor
    age: Tensor
    hour: Tensor
    weekday: Tensor
    before_newest: Tensor
    candidate: Tensor
    """[batch, candidates]"""
    burst: Tensor
    """[batch, candidates, length]: the candidate's, at the time of each event."""
    burst_now: Tensor
    """[batch, candidates]"""
    hour_now: Tensor
    """[batch], as is `weekday_now`."""
    weekday_now: Tensor
    context: Tensor
    """[batch, context columns]"""


@dataclass(frozen=True)
class ItemFacts:
    """What the ranker knows of items without learning it. Row 0 is the unknown item."""

    fields: Tensor
    """[items + 1, 1 + attributes]: the item's own number, then its attribute codes."""
    entity: Tensor
    """[items + 1]: whose traffic makes the item's burst."""
    bursts: Bursts

    @classmethod
    def gather(cls, data: Dataset, schema: Schema, settings: RankerSettings) -> Self:
        n_items = len(data.items)
        own = np.arange(1, n_items + 1)
        fields = np.column_stack([own, encode_columns(data.items, schema.attributes, n_items)])
        entity = own if settings.burst_entity is None else _entities(data, settings.burst_entity)
        bursts = Bursts.count(entity[data.events.item], data.events.hour)
        fields, entity = np.pad(fields, ((1, 0), (0, 0))), np.pad(entity, (1, 0))
        return cls(torch.from_numpy(fields), torch.from_numpy(entity), bursts)

    def with_items(
        self, new: pl.DataFrame, known: pl.DataFrame, schema: Schema, settings: RankerSettings
    ) -> "ItemFacts":
        """With items that have no events. One from a known shop shares that shop's bursts."""
        own = np.arange(len(new)) + len(self.fields)
        fields = np.column_stack([own, encode_columns(new, schema.attributes, len(new))])
        entity = [0] * len(new)
        if settings.burst_entity:
            column = ATTRIBUTE + settings.burst_entity
            entities = dict(zip(known[column], self.entity[1:].tolist(), strict=True))
            entity = [entities.get(value, 0) for value in new[column]]
        return ItemFacts(
            torch.cat([self.fields, torch.from_numpy(fields)]),
            torch.cat([self.entity, torch.tensor(entity)]),
            self.bursts,
        )

    def batch(self, queries: Queries, candidates: Ints, context: Ints, history: int) -> Batch:
        events, real = queries.latest(history)
        label = np.where(real, events.label, NO_EVENT)
        time = np.where(real, events.time, queries.time[:, None])
        hour = np.where(real, events.hour, queries.hour[:, None])
        item, candidate = self._numbers(np.where(real, events.item, -1)), self._numbers(candidates)
        real[:, -1] = True
        entity = self.entity.numpy()[candidate]
        arrays = (
            item,
            real,
            label,
            # Subtracted as integers: float32 holds a Unix time only to two minutes.
            ((queries.time[:, None] - time) / SECOND).astype(np.float32),
            (hour % 24).astype(np.float32),
            weekday(hour).astype(np.float32),
            ((time[:, -1:] - time) / SECOND).astype(np.float32),
            candidate,
            self.bursts.at(entity[:, :, None], hour[:, None]),
            self.bursts.at(entity, queries.hour[:, None]),
            queries.hour % 24,
            weekday(queries.hour),
            context,
        )
        return Batch(*map(torch.from_numpy, arrays))

    def _numbers(self, items: Ints) -> Ints:
        return np.where(items + 1 < len(self.fields), items + 1, 0)


def _entities(data: Dataset, attribute: str) -> Ints:
    if ATTRIBUTE + attribute not in data.items.columns:
        raise ChronoRecError(f"burst_entity {attribute!r} is not one of data.attribute_cols.")
    ranks = data.items[ATTRIBUTE + attribute].rank("dense").fill_null(0)
    return ranks.to_numpy().astype(np.int64)
