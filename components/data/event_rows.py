"""One file's rows as events, with those that are left out counted by reason."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from .dates import is_swappable
from .ids import GUEST, as_text, read_categories, read_ids, without_missing
from .labels import read_labels
from .reading.table import Table
from .row_filters import RowFilter
from .settings import CONTEXT, DataSettings
from .times import parse_times, to_iso

ROW = "row"
"""Counts through all the files, for the examples. The service's rows have none."""
_EXAMPLES = 3


class Example(BaseModel):
    file: str | None
    row: int | None
    """Counted from 1, without the header."""
    user_id: str | None
    item_id: str | None
    time: str | None


@dataclass
class LeftOut:
    counts: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[Example]] = field(default_factory=dict)
    _first_rows: list[tuple[int, Path]] = field(default_factory=list)
    _n_rows: int = 0

    def number(self, table: Table) -> pl.Series:
        self._first_rows.append((self._n_rows, table.path))
        first, self._n_rows = self._n_rows, self._n_rows + len(table.rows)
        return pl.int_range(first, self._n_rows, dtype=pl.UInt32, eager=True)

    def drop(self, events: pl.DataFrame, wrong: pl.Series, reason: str) -> pl.DataFrame:
        if not (count := int(wrong.sum())):
            return events
        self.counts[reason] = self.counts.get(reason, 0) + count
        examples = self.examples.setdefault(reason, [])
        examples += self.describe(events, wrong)[: _EXAMPLES - len(examples)]
        return events.filter(~wrong)

    def describe(self, events: pl.DataFrame, chosen: pl.Series) -> list[Example]:
        rows = events[chosen.arg_true().head(_EXAMPLES)].select(ROW, "user_id", "item_id", "time")
        examples = []
        for row, user, item, time in rows.iter_rows():
            file, moment = None, None if time is None else to_iso(time)
            if row is not None:
                first, path = max(start for start in self._first_rows if start[0] <= row)
                file, row = str(path), row - first + 1
            examples.append(Example(file=file, row=row, user_id=user, item_id=item, time=moment))
        return examples


def columns_read(settings: DataSettings) -> list[str]:
    filtered = [RowFilter.parse(text).column for text in settings.filters]
    return [*settings.role_columns, *filtered]


def wanted_rows(table: Table, settings: DataSettings) -> dict[str, pl.Series]:
    """The rows that each filter keeps, and that are no returns, by the reason for the others."""
    kept = {f"fails {text}": RowFilter.parse(text).passes(table) for text in settings.filters}
    if settings.quantity_col:
        kept["return"] = ~_is_negative(table, settings.quantity_col)
    return kept


def read_events(table: Table, settings: DataSettings, left_out: LeftOut) -> pl.DataFrame:
    """user_id, item_id, time, label, the context columns and ROW. Any may be null."""
    wanted, rows = wanted_rows(table, settings), left_out.number(table)
    # A row that a filter leaves out may hold anything.
    table = table.excusing(list(wanted.values()))
    users = read_ids(table, settings.user_col, "the user column")
    if settings.session_col:
        users = users.fill_null(GUEST + read_ids(table, settings.session_col, "the session column"))
    columns = {
        "user_id": users,
        "item_id": read_ids(table, settings.item_col, "the item column"),
        "time": _read_times(table, settings),
        "label": read_labels(table, settings),
        **{
            CONTEXT + n: read_categories(table, n, "a context column")
            for n in settings.context_cols
        },
        ROW: rows,
    }
    events, is_there = pl.DataFrame(columns), pl.repeat(True, len(rows), eager=True)
    for reason, kept in wanted.items():
        events, is_there = left_out.drop(events, ~kept.filter(is_there), reason), is_there & kept
    return events


def _read_times(table: Table, settings: DataSettings) -> pl.Series:
    column = settings.time_col
    values = table.column(column, "the time column")
    times = parse_times(values, settings.timezone, settings.time_format, settings.day_first)
    if times.null_count() == values.null_count():
        return times
    text = without_missing(as_text(values))
    wrong = times.is_null() & text.is_not_null()
    if settings.day_first is None and not settings.time_format:
        table.refuse_where(
            wrong & is_swappable(text),
            column,
            "could have its day or its month first. Pass --day-first or --month-first "
            "(data.day_first in params.yaml).",
        )
    order = {None: "", True: " with its day first", False: " with its month first"}
    expected = f"a Unix time from 1973 to 2100, ISO 8601 or a date{order[settings.day_first]}"
    table.refuse_where(
        wrong,
        column,
        f"is not {settings.time_format or expected}. Give its pattern with --time-format "
        "(data.time_format in params.yaml), such as '%d/%m/%Y %H:%M'.",
    )
    return times


def _is_negative(table: Table, column: str) -> pl.Series:
    """Only the sign counts, so any way of writing the digits will do."""
    values = table.column(column, "the quantity column")
    if values.dtype.is_numeric():
        return (values < 0).fill_null(False)
    text = without_missing(as_text(values))
    table.refuse_where(~text.str.contains(r"\d"), column, "is not a quantity.")
    return (text.str.contains("^[-\u2212\u2013(]|-$") & text.str.contains("[1-9]")).fill_null(False)
