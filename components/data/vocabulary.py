"""Turning a column of categories or numbers into small integers."""

from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ..arrays import Ints
from ..settings import Settings
from .ids import as_numbers, without_missing

_BINS = 32


class Vocabulary(Settings):
    """Code 0 is a value that is missing or new."""

    column: str
    values: list[str] = []
    edges: list[float] = []

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        """Numbers with many values are cut at quantiles, unless the name says they are ids."""
        present = column.drop_nulls()
        numbers = as_numbers(without_missing(present).drop_nulls())
        named_as_id = column.name.endswith(("_id", "Id", "ID", ":id", " id"))
        is_quantity = numbers.null_count() == 0 and numbers.is_finite().all() and not named_as_id
        if is_quantity and numbers.n_unique() > _BINS:
            quantiles = np.quantile(numbers.to_numpy(), np.arange(1, _BINS) / _BINS)
            return cls(column=column.name, edges=np.unique(quantiles).tolist())
        repeated = present.filter(present.is_duplicated())
        return cls(column=column.name, values=repeated.unique().sort().to_list())

    @property
    def size(self) -> int:
        return len(self.edges) + 2 if self.edges else len(self.values) + 1

    @cached_property
    def _codes(self) -> pl.Enum:
        return pl.Enum(self.values)

    def encode(self, column: pl.Series) -> Ints:
        if self.edges:
            numbers = as_numbers(column).to_numpy()
            return np.where(np.isnan(numbers), 0, np.searchsorted(self.edges, numbers) + 1)
        known = column.cast(self._codes, strict=False).to_physical().cast(pl.Int64)
        return np.array((known + 1).fill_null(0).to_numpy(), dtype=np.int64)


def fit_vocabularies(table: pl.DataFrame, prefix: str) -> list[Vocabulary]:
    return [Vocabulary.fit(column) for column in table if column.name.startswith(prefix)]


def encode_columns(table: pl.DataFrame, vocabularies: list[Vocabulary], rows: int) -> Ints:
    """[rows, columns]. `rows` is given because a table without columns has no length."""
    codes = [vocabulary.encode(table[vocabulary.column]) for vocabulary in vocabularies]
    return np.stack(codes, axis=1) if codes else np.zeros((rows, 0), dtype=np.int64)
