"""What the ranker knows of items without learning it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import torch
import torch.nn.functional as F
from torch import Tensor

from ..arrays import Floats, Ints
from ..data.catalog import ATTRIBUTE
from ..data.dataset import Dataset
from ..data.vocabulary import encode_columns
from ..errors import ChronoRecError
from .burst import Bursts
from .rates import Rates
from .schema import Schema
from .settings import RankerSettings

_RATES = "rates."


@dataclass(frozen=True)
class ItemFacts:
    """Row 0 is the unknown item."""

    fields: Tensor
    """[items + 1, 1 + attributes]: the item's own number, then its attribute codes."""
    text: Tensor
    """[items + 1, text width], of unit length, or 0 for an item without text."""
    entity: Tensor
    """[items + 1]: whose traffic makes the item's burst."""
    bursts: Bursts
    rates: Rates | None

    @classmethod
    def gather(
        cls,
        data: Dataset,
        schema: Schema,
        settings: RankerSettings,
        text: Floats | None,
        moments: Sequence[int],
        traffic: Dataset,
    ) -> Self:
        """Rates come from `data`, at the `moments`. Bursts come from `traffic`, which may go on."""
        n_items = len(data.items)
        fields = np.pad(_fields(data.items, schema, first=1), ((1, 0), (0, 0)))
        entity = _entities(traffic, settings.burst_entity)
        return cls(
            torch.as_tensor(fields),
            F.pad(_text_rows(text, n_items, schema), (0, 0, 1, 0)),
            torch.from_numpy(np.pad(entity[:n_items], (1, 0))),
            Bursts.count(entity[traffic.events.item], traffic.events.hour),
            Rates.fit(data, schema, fields, moments) if "rates" in settings.features else None,
        )

    def with_items(
        self,
        new: pl.DataFrame,
        text: Floats | None,
        known: pl.DataFrame,
        schema: Schema,
        settings: RankerSettings,
    ) -> "ItemFacts":
        """With items that have no events. One from a known shop shares that shop's bursts."""
        fields, entity = _fields(new, schema, first=len(self.fields)), [0] * len(new)
        if settings.burst_entity:
            column = ATTRIBUTE + settings.burst_entity
            pairs = zip(known[column], self.entity[1:].tolist(), strict=True)
            entities = {value: number for value, number in pairs if number}
            entity = [entities.get(value, 0) for value in new[column]]
        return ItemFacts(
            torch.cat([self.fields, torch.from_numpy(fields)]),
            torch.cat([self.text, _text_rows(text, len(new), schema)]),
            torch.cat([self.entity, torch.tensor(entity)]),
            self.bursts,
            self.rates and self.rates.with_items(fields[:, 1:] + schema.attribute_offsets[:-1]),
        )

    def to_tensors(self) -> dict[str, Tensor]:
        rates = vars(self.rates.latest()) if self.rates else {}
        own = {"fields": self.fields, "text": self.text, "entity": self.entity}
        bursts = {"keys": self.bursts.keys, "values": self.bursts.values}
        return own | bursts | {_RATES + name: part for name, part in rates.items()}

    @classmethod
    def from_tensors(cls, stored: dict[str, Tensor]) -> Self:
        rates = {k.removeprefix(_RATES): v for k, v in stored.items() if k.startswith(_RATES)}
        return cls(
            torch.as_tensor(stored["fields"]),
            torch.as_tensor(stored["text"]),
            stored["entity"],
            Bursts(stored["keys"], stored["values"]),
            Rates(**rates) if rates else None,
        )


def _fields(items: pl.DataFrame, schema: Schema, first: int) -> Ints:
    own = np.arange(len(items)) + first
    return np.column_stack([own, encode_columns(items, schema.attributes, len(items))])


def _text_rows(text: Floats | None, n_items: int, schema: Schema) -> Tensor:
    """The vectors' leading dimensions, which hold the most. Items past their end have no text."""
    rows = torch.zeros(n_items, schema.text_width)
    if text is not None:
        given = torch.tensor(text[:n_items, : schema.text_width])
        rows[: len(given)] = F.normalize(given, dim=1)
    return rows


def _entities(data: Dataset, attribute: str | None) -> Ints:
    if attribute is None:
        return np.arange(1, len(data.items) + 1)
    if ATTRIBUTE + attribute not in data.items.columns:
        raise ChronoRecError(f"burst_entity {attribute!r} is not one of data.attribute_cols.")
    ranks = data.items[ATTRIBUTE + attribute].rank("dense").fill_null(0)
    return ranks.to_numpy().astype(np.int64)
