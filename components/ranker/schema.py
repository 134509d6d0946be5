"""What training fixed about the log."""

from typing import Self

import numpy as np
import polars as pl

from ..arrays import Floats, Ints
from ..data.catalog import ATTRIBUTE
from ..data.dataset import Dataset
from ..data.settings import CONTEXT
from ..data.trend import fit_half_life
from ..data.vocabulary import Vocabulary, encode_columns, fit_vocabularies
from ..settings import Settings
from .settings import RankerSettings

_TEXT_WIDTH = 64


class Schema(Settings):
    """It leaves out the columns that the variant does not read."""

    labelled: bool
    attributes: list[Vocabulary]
    context: list[Vocabulary]
    text_width: int = 0
    trend_half_life: float = 1
    """In microseconds."""

    @classmethod
    def fit(cls, train: Dataset, settings: RankerSettings, text: Floats | None) -> Self:
        uses = settings.features
        clicks = train.events[train.events.label == 1]
        return cls(
            labelled=train.info.labelled,
            attributes=fit_vocabularies(train.items, ATTRIBUTE) if "attributes" in uses else [],
            context=fit_vocabularies(train.table, CONTEXT) if "context" in uses else [],
            text_width=0 if text is None or "text" not in uses else min(text.shape[1], _TEXT_WIDTH),
            trend_half_life=fit_half_life(clicks, len(train.items)) if "rates" in uses else 1,
        )

    @property
    def attribute_offsets(self) -> Ints:
        """Where each column's codes start in one table of them all, and then its size."""
        return np.cumsum([0, *(column.size for column in self.attributes)])

    @property
    def context_offsets(self) -> Ints:
        return np.cumsum([0, *(column.size for column in self.context)])

    def encode_context(self, table: pl.DataFrame, rows: int) -> Ints:
        return encode_columns(table, self.context, rows)
