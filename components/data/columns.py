"""Choosing columns by their usual names, and by what they hold."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from ..errors import ChronoRecError
from .catalog import read_text
from .ids import as_numbers, read_categories, without_missing
from .reading.limits import MAX_VALUE_BYTES
from .reading.table import Table, plain_name

# A later group counts only where no name of an earlier one is present.
_USUAL_NAMES: dict[str, list[tuple[str, ...]]] = {
    "user": [
        ("userid", "user", "uid", "customerid", "visitorid", "reviewerid", "memberid"),
        ("customer", "clientid", "accountid", "distinctid", "userpseudoid"),
    ],
    "item": [
        ("parentasin",),
        ("itemid", "item", "productid", "movieid", "videoid", "articleid", "sku", "asin"),
        ("stockcode", "productcode", "product", "trackid", "contentid", "businessid"),
    ],
    "time": [
        ("timestamp", "timems", "eventtime", "datetime", "ts", "unixreviewtime", "createdat"),
        ("time", "date"),
        ("eventtimestamp", "invoicedate", "orderdate", "eventdate", "purchasedate", "stime"),
    ],
    "label": [("label", "click", "clicked", "isclick")],
    "quantity": [("quantity", "qty")],
    "vector": [("vector", "embedding", "embeddings", "emb", "itememb", "itemvector")],
    "session": [("sessionid", "session", "invoiceno", "invoice", "orderid", "basketid", "cartid")],
    "rating": [("rating", "overall", "stars")],
    "event type": [("eventtype", "event", "action", "behavior", "behaviortype", "eventname")],
}
_TEXT_NAMES = ("title", "name", "productname", "itemname", "movietitle", "text", "description")
_AGREEMENT, _TEXT_AGREEMENT = 0.9, 0.5


def columns_for(names: Sequence[str], role: str) -> list[str]:
    return next(filter(None, (_named(names, group) for group in _USUAL_NAMES[role])), [])


def find_column(table: Table, role: str) -> str | None:
    found = columns_for(table.rows.columns, role)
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
            f"No {role} column was recognised in {table.path}. Its columns are {table.listed()}. "
            f"Name one with --{role}-col, or, if the file has no header, all with --header."
        )
    return found


def catalog_id_column(catalog: Table, item_col: str) -> str:
    for names in ([plain_name(item_col)], *_USUAL_NAMES["item"], ["id"]):
        if found := _named(catalog.rows.columns, names):
            return found[0]
    raise ChronoRecError(
        f"No item id column was recognised in {catalog.path}. Its columns are "
        f"{catalog.listed()}. Name one with --catalog-id-col."
    )


def describe_catalog(catalog: Table, *taken: str) -> tuple[list[str], list[str]]:
    """The text columns, title first, and the attribute columns. A column can be both."""
    text, attributes = [], []
    for column in catalog.rows:
        is_list = column.dtype == pl.List(pl.String)
        is_plain = not (column.dtype.is_nested() or column.dtype == pl.Binary)
        if column.name in taken or column.dtype.is_temporal() or not (is_plain or is_list):
            continue
        values = read_text(catalog, column.name).drop_nulls()
        if values.is_empty() or _share(values.str.contains(r"^(https?://|\{|<)")) > 0.9:
            continue
        words = values.str.count_matches(r"\p{L}{2,}").sum() / len(values)
        if plain_name(column.name) in _TEXT_NAMES or words >= 2:
            text.append(column.name)
        fits = is_plain and (column.cast(pl.String).str.len_bytes() <= MAX_VALUE_BYTES).all()
        if fits and _is_attribute(read_categories(catalog, column.name, "").drop_nulls()):
            attributes.append(column.name)
    place = {name: rank for rank, name in enumerate(_TEXT_NAMES)}
    return sorted(text, key=lambda name: place.get(plain_name(name), len(place))), attributes


def _is_attribute(values: pl.Series) -> bool:
    """Numbers, or values that repeat."""
    is_number = as_numbers(without_missing(values).drop_nulls()).null_count() == 0
    return values.n_unique() > 1 and (is_number or values.n_unique() <= len(values) / 2)


def item_columns(events: Table, item_col: str, taken: Sequence[str]) -> Table:
    """One row an item, with those of the events' other columns that go with the item.

    Such a column nearly always has the same value on two rows of one item, and seldom otherwise.
    """
    item = events.column(item_col, "the item column")
    order = item.arg_sort()
    is_pair, kept = item[order] == item[order].shift(), [item]
    for column in events.rows:
        if column.name not in (item.name, *taken) and not column.dtype.is_nested():
            agreement = _share((column[order] == column[order].shift()).filter(is_pair))
            chance = _share(column == column.shuffle(seed=0))
            least = _TEXT_AGREEMENT if plain_name(column.name) in _TEXT_NAMES else _AGREEMENT
            if agreement >= least + (1 - least) * chance and chance < 1:
                kept.append(column)
    return replace(events, rows=pl.DataFrame(kept).filter(item.is_first_distinct()))


def has_item_text(items: Table) -> bool:
    return bool(_named(items.rows.columns, _TEXT_NAMES))


def _named(columns: Sequence[str], names: Sequence[str]) -> list[str]:
    return [column for column in columns if plain_name(column) in names]


def _share(truths: pl.Series) -> float:
    return float(truths.sum()) / max(1, truths.count())
