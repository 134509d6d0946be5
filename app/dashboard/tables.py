"""Tables, on the page and as CSV."""

import csv
import io
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

import streamlit as st

from ...components.evaluation.report import Estimate
from ...components.kinds import Kind
from .. import figures
from .text import Tone, span

_UNSCROLLED = 32


class Cell(NamedTuple):
    text: str
    tone: Tone = ""
    small: str = ""
    """A second, quieter part, such as an interval."""
    exported: Mapping[str, object] | None = None
    """What the CSV has instead, by the suffix of each column's name."""


Row = Mapping[str, Cell | str | int | None]


def estimate_cell(model: Kind, found: Estimate | None, tone: Tone = "") -> Cell | None:
    if found is None:
        return None
    shown = figures.number(model, found.value)
    return Cell(shown, tone, figures.bounds(model, found), interval_columns(found))


def interval_columns(found: Estimate) -> dict[str, object]:
    return {"": found.value, " low": found.low, " high": found.high}


def number_cell(value: float | None, form: str) -> Cell | None:
    return None if value is None else Cell(format(value, form), exported={"": value})


def show_table(name: str, rows: Sequence[Row], *, export: bool = True) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    columns = [column for column in columns if any(row.get(column) is not None for row in rows)]
    head = "".join(f"<th>{escape(column)}</th>" for column in columns)
    body = "".join(
        f"<tr>{''.join(_as_html(row.get(column)) for column in columns)}</tr>" for row in rows
    )
    table = f'<table aria-label="{escape(name)}"><thead><tr>{head}</tr></thead>{body}</table>'
    with st.container(gap=None, horizontal_alignment="right"):
        st.html(f'<div class="table {"long" * (len(rows) > _UNSCROLLED)}">{table}</div>')
        if export:
            st.download_button(
                "Export CSV",
                lambda: to_csv(rows),
                f"{name.lower().replace(' ', '-')}.csv",
                "text/csv",
                key=f"export {name}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )


def to_csv(rows: Sequence[Row]) -> bytes:
    """With a BOM, by which spreadsheets know UTF-8."""
    flat = [
        {
            _inert(column + suffix): _inert(value)
            for column, cell in row.items()
            for suffix, value in _exported(cell).items()
        }
        for row in rows
    ]
    columns, file = dict.fromkeys(column for row in flat for column in row), io.StringIO()
    writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(flat)
    return file.getvalue().encode("utf-8-sig")


def _as_html(cell: Cell | str | int | None) -> str:
    if not isinstance(cell, Cell):
        cell = Cell("" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell)
    small = f" <small>{escape(cell.small)}</small>" if cell.small else ""
    return (
        f'<td class="{"short" * (len(cell.text) <= 24)}">{span(cell.text, cell.tone)}{small}</td>'
    )


def _exported(cell: Cell | str | int | None) -> Mapping[str, object]:
    if isinstance(cell, Cell):
        return cell.exported or {"": f"{cell.text} {cell.small}".strip()}
    return {"": cell}


def _inert(value: object) -> object:
    """A spreadsheet would run such text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
