"""Rows of a log as click-prediction problems."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Ints
from ..data.dataset import Dataset
from ..data.histories import Queries
from .features import Schema

# Not a setting: log losses at different numbers of negatives cannot be compared.
NEGATIVES = 4


@dataclass(frozen=True)
class Impressions:
    """Histories end strictly before each row: rows of one timestamp were shown together."""

    queries: Queries
    context: Ints
    item: Ints
    label: Ints
    labelled: bool
    n_items: int

    @classmethod
    def at(cls, data: Dataset, rows: Ints, schema: Schema) -> Self:
        return cls(
            data.queries(same_time=False)[rows],
            schema.encode_context(data.table[rows], len(rows)),
            data.events.item[rows],
            data.events.label[rows],
            data.info.labelled,
            len(data.items),
        )

    def problems(self, rows: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
        """Candidates and their labels, both [rows, n].

        A log without labels sets each event against other items drawn evenly from the catalogue.
        """
        item, label = self.item[rows, None], self.label[rows, None]
        if self.labelled:
            return item, label
        others = (item + random.integers(1, self.n_items, (len(rows), NEGATIVES))) % self.n_items
        return np.hstack([item, others]), np.hstack([label, np.zeros_like(others)])
