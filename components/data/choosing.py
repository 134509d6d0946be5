"""Filling in the data settings that the user did not give, from the files themselves."""

from pathlib import Path
from typing import Any

import polars as pl

from . import columns, published
from .dates import days_come_first, is_swappable
from .reading.files import read_table, read_tables
from .reading.sources import event_files
from .reading.table import Reading, Table, spelled_as

_SAMPLE = 100_000


def choose_settings(given: dict[str, Any], base: Path) -> tuple[dict[str, Any], list[str]]:
    """The settings, and all the events' columns. `given` holds at least `events`."""
    encoding, header = given.get("encoding", "utf-8"), given.get("header") or ()
    files = event_files(given["events"], base)
    sample = next(read_tables(files, Reading(encoding, header, rows=_SAMPLE)))
    names = sample.rows.columns
    data = published.event_defaults(names) | given
    for role in ("user", "item", "time"):
        if f"{role}_col" not in data:
            data[f"{role}_col"] = columns.require_column(sample, role)
    if "label_col" not in data:
        has_ratings = data.get("positive_from") is not None
        role = "rating" if has_ratings else "event type" if data.get("positive_values") else "label"
        data["label_col"] = next(iter(columns.columns_for(names, role)), None)
        if role == "label":
            data["label_col"] = columns.find_column(sample, role)
    if "quantity_col" not in data:
        quantity = columns.find_column(sample, "quantity")
        data["quantity_col"] = None if quantity in _taken(data, names) else quantity
    times = sample.column(data["time_col"], "the time column").cast(pl.String)
    if data.get("day_first") is None and not data.get("time_format") and is_swappable(times).any():
        tables = read_tables(files, Reading(encoding, header, [data["time_col"]]))
        every = (table.column(data["time_col"], "the time column") for table in tables)
        data["day_first"] = days_come_first(
            pl.concat(one.cast(pl.String).unique() for one in every)
        )
    return _with_catalog(data, sample, base), names


def _with_catalog(data: dict[str, Any], events: Table, base: Path) -> dict[str, Any]:
    """Without one, the events describe their items if they hold a title or the like."""
    items, is_named = data.get("items"), any(data.get(f"{k}_cols") for k in ("text", "attribute"))
    if (
        items is None
        or base / items in event_files(data["events"], base)
        or items in data["events"]
    ):
        catalog = columns.item_columns(events, data["item_col"], _taken(data, events.rows.columns))
        has_text = "text_cols" not in data and columns.has_item_text(catalog)
        if items is None and not (is_named or has_text):
            return data
        data = data | {"items": data["events"][0]}
    else:
        catalog = read_table(base / items, Reading(data.get("encoding", "utf-8"), rows=_SAMPLE))
    if not data.get("catalog_id_col"):
        data["catalog_id_col"] = columns.catalog_id_column(catalog, data["item_col"])
    id_col = catalog.column(data["catalog_id_col"], "the catalogue's id column").name
    if "vector_col" not in data:
        data["vector_col"] = columns.find_column(catalog, "vector")
    text, attributes = columns.describe_catalog(catalog, id_col, data["vector_col"] or "")
    found = {"text_cols": text, "attribute_cols": attributes}
    return found | published.catalog_defaults(catalog.rows.columns) | data


def _taken(data: dict[str, Any], names: list[str]) -> list[str]:
    roles = (data.get(f"{role}_col") for role in ("user", "time", "label", "quantity", "session"))
    given = [*filter(None, roles), *data.get("context_cols", ())]
    return [spelled_as(name, names) or name for name in given]
