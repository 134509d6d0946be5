"""Rows of a log as click-prediction problems."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..arrays import Ints, mapped
from ..data.dataset import Dataset
from ..data.histories import Queries
from .negatives import Negatives
from .schema import Schema


@dataclass(frozen=True)
class Impressions:
    """Histories end strictly before each row: rows of one timestamp were shown together."""

    queries: Queries
    context: Ints
    item: Ints
    label: Ints
    negatives: Negatives | None
    """For a log without labels."""

    @classmethod
    def at(cls, data: Dataset, rows: Ints | slice, schema: Schema) -> Self:
        context = mapped(schema.encode_context(data.table, len(data.table)))
        queries = data.queries(same_time=False)[rows]
        return cls(
            replace(queries, events=replace(data.events, context=context)),
            context[rows],
            data.events.item[rows],
            data.events.label[rows],
            None if data.info.labelled else Negatives(data.events, len(data.items)),
        )

    def problems(self, rows: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        """Candidates and their labels, both [rows, n]."""
        item, label = self.item[rows, None], self.label[rows, None]
        if self.negatives is None:
            return item, label
        others = self.negatives.draw(item[:, 0], self.queries.time[rows], random)
        return np.hstack([item, others]), np.hstack([label, np.zeros_like(others)])
