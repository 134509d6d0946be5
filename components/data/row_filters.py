"""Conditions such as `UnitPrice > 0`, which a row must meet to be kept."""

import operator
import re
from typing import NamedTuple, Self

import polars as pl

from .ids import as_text, without_missing
from .reading.table import Table

_GRAMMAR = re.compile(r"(.+?)\s*(!=|!~|>=|<=|==?|~|>|<)\s*(.*)", re.DOTALL)
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class RowFilter(NamedTuple):
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError."""
        if not (match := _GRAMMAR.fullmatch(text.strip())):
            raise ValueError(f"{text!r} is not a column, one of = != > >= < <= ~ !~, and a value")
        found = cls(*match.groups())
        if found.sign in _COMPARISONS and not re.fullmatch(r"-?\d+(\.\d+)?", found.value):
            raise ValueError(f"in {text!r}, {found.sign} needs a number")
        if "~" in found.sign:
            try:
                pl.Series([""]).str.contains(found.value)
            except pl.exceptions.ComputeError:
                raise ValueError(f"in {text!r}, the regular expression is not valid") from None
        return found

    def passes(self, table: Table) -> pl.Series:
        """An empty cell passes only != and !~."""
        if compare := _COMPARISONS.get(self.sign):
            numbers = read_numbers(table, self.column, "a filter's column")
            found: pl.Series = compare(numbers, float(self.value))
            return found.fill_null(False)
        text = as_text(table.column(self.column, "a filter's column"))
        if "~" in self.sign:
            found = text.str.contains(self.value)
        else:
            found = is_one_of(text, self.value.split(","))
        return found.fill_null(False) != self.sign.startswith("!")


def is_one_of(text: pl.Series, values: list[str]) -> pl.Series:
    """In any letter case."""
    wanted = as_text(pl.Series(values, dtype=pl.String)).str.to_lowercase()
    return text.str.to_lowercase().is_in(wanted.drop_nulls().implode())


def read_numbers(table: Table, column: str, setting: str) -> pl.Series:
    """With a decimal point or comma. 1,234 could be either kind of comma, and is refused."""
    values = table.column(column, setting)
    if values.dtype.is_numeric():
        return values.cast(pl.Float64)
    text = without_missing(as_text(values))
    numbers = text.str.replace(r"^([-+]?\d+),(\d\d?)$", "${1}.${2}").cast(pl.Float64, strict=False)
    table.refuse_where(numbers.is_null() & text.is_not_null(), column, "is not a number.")
    return numbers
