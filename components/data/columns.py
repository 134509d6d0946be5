"""Choosing columns by their usual names."""

import re
from collections.abc import Sequence

import polars as pl

from ..errors import ChronoRecError
from .tables import Table

_USUAL_NAMES = {
    "user": ("userid", "user", "uid", "customerid", "visitorid", "reviewerid", "memberid"),
    "item": ("itemid", "item", "productid", "movieid", "videoid", "articleid", "sku", "asin"),
    "time": ("timestamp", "timems", "eventtime", "datetime", "ts", "unixreviewtime", "createdat"),
    "label": ("label", "click", "clicked", "isclick"),
}
# These count only where no name above is present.
_VAGUE_NAMES = {"time": ("time", "date")}
_TEXT_NAMES = ("title", "name", "productname", "itemname", "text", "description")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _named(table: Table, names: Sequence[str]) -> list[str]:
    return [column for column in table.rows.columns if _plain(column) in names]


def find_column(table: Table, role: str) -> str | None:
    found = _named(table, _USUAL_NAMES[role]) or _named(table, _VAGUE_NAMES.get(role, ()))
    if len(found) > 1:
        raise ChronoRecError(
            f"In {table.path}, the {role} column could be {' or '.join(found)}. "
            f"Choose one with --{role}-col."
        )
    return found[0] if found else None


def require_column(table: Table, role: str) -> str:
    found = find_column(table, role)
    if found is None:
        raise ChronoRecError(
            f"No {role} column was recognised in {table.path}. Its columns are "
            f"{', '.join(table.rows.columns)[:400]}. Name one with --{role}-col."
        )
    return found


def catalog_id_column(catalog: Table, item_col: str) -> str:
    for names in ([_plain(item_col)], _USUAL_NAMES["item"], ["id"]):
        if found := _named(catalog, names):
            return found[0]
    raise ChronoRecError(
        f"No item id column was recognised in {catalog.path}. Its columns are "
        f"{', '.join(catalog.rows.columns)[:400]}. Name one with --catalog-id-col."
    )


def describe_catalog(catalog: Table, id_col: str) -> tuple[list[str], list[str]]:
    """The text columns, title first, and the attribute columns. A column can be both."""
    text, attributes = [], []
    for column in catalog.rows.drop(id_col):
        if column.dtype.is_nested() or column.dtype == pl.Binary or column.dtype.is_temporal():
            continue
        values = column.cast(pl.String).drop_nulls()
        if values.is_empty() or values.str.contains(r"^https?://").all():
            continue
        words = values.str.count_matches(r"\p{L}{2,}").sum() / len(values)
        is_text = _plain(column.name) in _TEXT_NAMES or words >= 2
        is_number = values.cast(pl.Float64, strict=False).null_count() == 0
        if is_text:
            text.append(column.name)
        if values.n_unique() > 1 and (is_number or values.n_unique() <= len(values) / 2):
            attributes.append(column.name)
    place = {name: rank for rank, name in enumerate(_TEXT_NAMES)}
    return sorted(text, key=lambda name: place.get(_plain(name), len(place))), attributes
