"""A file's rows, and the words that name a cell that is wrong."""

import operator
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import polars as pl

from ...errors import ChronoRecError, TransientError

CUT_SHORT = "The file may be cut short, or still being written."


class EmptyFileError(TransientError):
    """Its rows may be yet to come."""


@dataclass(frozen=True)
class Reading:
    """How to read a file, and how much of it."""

    encoding: str = "utf-8"
    header: Sequence[str] = ()
    """The names of the columns, for a CSV file without a header."""
    columns: Collection[str] | None = None
    """With None, all of them."""
    rows: int | None = None
    copy: Path | None = None
    """Holds the part of the file to read, if that is not all of it."""

    def chosen(self, names: Sequence[str]) -> list[str]:
        if self.columns is None:
            return list(names)
        found = (spelled_as(name, names) for name in self.columns)
        return list(dict.fromkeys(filter(None, found))) or list(names[:1])


@dataclass(frozen=True)
class Table:
    path: Path
    rows: pl.DataFrame
    names: Sequence[str] = ()
    """All the file's columns, if `rows` has only some."""
    line_of: Callable[[int], int | None] = lambda _: None
    """Reads the file again, so it is only for an error."""
    decimal_comma: bool = False
    """As in a CSV file with semicolons."""
    excused: pl.Series | None = None
    """The rows whose cells are never refused."""
    lacks_its_end: bool = False
    """Whether the last row may have been cut."""

    def excusing(self, kept: list[pl.Series]) -> "Table":
        """Each series marks the rows that one condition keeps."""
        return replace(self, excused=~reduce(operator.and_, kept)) if kept else self

    def column(self, name: str, setting: str) -> pl.Series:
        """One of text, numbers or times."""
        column = self.any_column(name, setting)
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            raise ChronoRecError(
                f"{self.path}, column {name!r}: {setting} needs text or numbers, "
                f"and this holds {column.dtype}."
            )
        return column.fill_nan(None) if column.dtype.is_float() else column

    def any_column(self, name: str, setting: str) -> pl.Series:
        if (found := spelled_as(name, self.rows.columns)) is None:
            raise ChronoRecError(
                f"{self.path} has no column {name!r}. Its columns are {self.listed()}. "
                f"Name one of them as {setting}."
            )
        return self.rows[found]

    def listed(self) -> str:
        return ", ".join(self.names or self.rows.columns)[:400]

    def refuse_where(self, wrong: pl.Series, column: str, problem: str) -> None:
        """Stop at the first wrong cell, if there is one."""
        found = (wrong if self.excused is None else wrong & ~self.excused).arg_true()
        if len(found):
            value, line = str(self.any_column(column, "")[found[0]])[:80], self.line_of(found[0])
            place = f"line {line}" if line else f"row {found[0] + 1}"
            others = f" ({len(found) - 1:,} more rows are like it.)" if len(found) > 1 else ""
            message = f"{self.path}, {place}, column {column!r}: {value!r} {problem}{others}"
            if self.lacks_its_end and found[0] == len(self.rows) - 1:
                raise TransientError(f"{message} {CUT_SHORT}")
            raise ChronoRecError(message)


def stripped(text: pl.Series) -> pl.Series:
    """Without spaces at either end, and null if nothing is left."""
    if (bare := text.str.strip_chars()).str.len_bytes().min() != 0:
        return bare
    return pl.select(pl.when(bare != "").then(bare)).to_series().alias(text.name)


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def spelled_as(name: str, names: Sequence[str]) -> str | None:
    """The column itself, or else the only one that differs in case, spaces or underscores."""
    if name in names:
        return name
    alike = [other for other in names if plain_name(other) == plain_name(name)]
    return alike[0] if len(alike) == 1 else None
