"""Reading the catalogue: one row an item, with its text, attributes and perhaps its vector."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from ..arrays import Bools
from ..errors import ChronoRecError
from .ids import PLACEHOLDERS, as_text, read_categories, read_ids, refuse_longer
from .reading.files import read_table
from .reading.limits import MAX_TEXT_BYTES
from .reading.table import Reading, Table, spelled_as
from .settings import DataSettings

# Users' column names get a prefix, so that they cannot collide with ours.
ATTRIBUTE = "attribute:"
VECTOR = "vector"
PARTIAL = "partial"
"""This column marks a catalogue that withdraws no item by leaving it out."""
RECOMMENDABLE = "recommendable"
"""A split's table of items without this column lets any item be recommended."""
_MAX_WIDTH = 8192
_JSON_LIST = r'^\[[\[\s]*("|\])'


def catalog_columns(settings: DataSettings) -> list[str]:
    """The id column comes first."""
    named = [settings.catalog_id_col or settings.item_col, *settings.text_cols]
    return list(
        dict.fromkeys(filter(None, [*named, *settings.attribute_cols, settings.vector_col]))
    )


def read_catalog(
    settings: DataSettings,
    base: Path,
    added: Sequence[Path],
    described: Sequence[pl.DataFrame],
    event_items: pl.Series,
) -> pl.DataFrame:
    """item_id, title, text, the attributes and perhaps VECTOR and PARTIAL, by id.

    Where files disagree about an item, the catalogue proper counts, and then the latest added.
    """
    if settings.items is None:
        return pl.DataFrame(schema=dict.fromkeys(("item_id", "title", "text"), pl.String))
    if settings.events_describe_items:
        proper = _commonest(pl.concat(described))
    else:
        reading = Reading(settings.encoding, columns=catalog_columns(settings))
        proper = _one_row_each(read_table(base / settings.items, reading), settings)
    has_events = proper["item_id"].is_in(event_items.implode())
    if not has_events.any():
        listed = repr(proper["item_id"][0]) if len(proper) else "none"
        raise ChronoRecError(
            f"The events and the catalogue share no item id: the events have {event_items[0]!r} "
            f"and the catalogue has {listed}. Check --item-col and --catalog-id-col."
        )
    files = [proper if settings.keep_unseen_items else proper.filter(has_events)]
    files += [read_added_items(file, settings) for file in reversed(added)]
    catalog = pl.concat(files).unique("item_id", keep="first").sort("item_id")
    if settings.vector_col and catalog[VECTOR].list.len().drop_nulls().n_unique() != 1:
        raise ChronoRecError(
            f"The column {settings.vector_col!r} needs vectors, all of one length, in the "
            "catalogue and in the added items."
        )
    # In the table, so that the setting reaches the split even under an edited dvc.yaml.
    return (
        catalog.with_columns(pl.lit(True).alias(PARTIAL))
        if settings.recommend_unlisted
        else catalog
    )


def is_complete(catalog: pl.DataFrame) -> bool:
    """Whether it lists all that may be recommended."""
    return len(catalog) > 0 and PARTIAL not in catalog.columns


def recommendable(items: pl.DataFrame) -> Bools | None:
    """Which items may be recommended, or None if all may."""
    allowed = ~items["item_id"].is_in(list(PLACEHOLDERS))  # earlier releases took some for items
    if RECOMMENDABLE in items.columns:
        allowed &= items[RECOMMENDABLE]
    return None if allowed.all() else allowed.to_numpy(writable=True)


def read_added_items(file: Path, settings: DataSettings) -> pl.DataFrame:
    """A file with the catalogue's id column, and at least one of its other columns."""
    id_col, *described_by = catalog_columns(settings)
    if not described_by:
        raise ChronoRecError(
            "This workspace has no item text or attributes, so nothing could be known of a new "
            "item. Name a catalogue under data in params.yaml, and run again."
        )
    table = read_table(file, Reading(settings.encoding, columns=[id_col, *described_by]))
    missing = [name for name in described_by if not spelled_as(name, table.rows.columns)]
    if missing == described_by:
        raise ChronoRecError(f"{file} needs at least one of the columns {', '.join(missing)}.")
    filled = table.rows.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)
    return _one_row_each(replace(table, rows=filled), settings)


def described_by_events(table: Table, settings: DataSettings) -> pl.DataFrame:
    """The distinct descriptions in the rows that are not left out, each with its count."""
    rows = _descriptions(table, settings)
    rows = rows if table.excused is None else rows.filter(~table.excused)
    return rows.drop_nulls("item_id").group_by(rows.columns).len()


def read_text(table: Table, column: str) -> pl.Series:
    """A list, such as an item's categories, is joined with commas."""
    values = table.any_column(column, "a text column")
    if isinstance(values.dtype, pl.List) and not values.dtype.inner.is_nested():
        return as_text(values.cast(pl.List(pl.String)).list.join(", "))
    text = as_text(table.column(column, "a text column"))
    if not (is_list := text.str.contains(_JSON_LIST).fill_null(False)).any():
        return text
    entry = pl.element().str.json_path_match("$")
    entries = text.str.extract_all(r'"(?:[^"\\]|\\.)*"').list.eval(entry)
    return as_text(entries.list.join(", ")).zip_with(is_list, text)


def _one_row_each(table: Table, settings: DataSettings) -> pl.DataFrame:
    catalog = _descriptions(table, settings)
    has_id, is_new_id = catalog["item_id"].is_not_null(), catalog["item_id"].is_first_distinct()
    if not is_new_id.all():
        table.refuse_where(
            has_id & ~is_new_id & catalog.hash_rows().is_first_distinct(),
            catalog_columns(settings)[0],
            "is in the catalogue twice, with different values. Keep one row for each item.",
        )
    return catalog.filter(has_id & is_new_id)


def _commonest(described: pl.DataFrame) -> pl.DataFrame:
    """Each item's most frequent value of each column. A shop's latest is often "damaged"."""
    items = described.select("item_id").unique()
    for column in described.drop("item_id", "len").columns:
        counts = described.drop_nulls(column).group_by("item_id", column).agg(pl.sum("len"))
        best = counts.sort("len", column, descending=[True, False]).unique("item_id", keep="first")
        items = items.join(best.drop("len"), on="item_id", how="left")
    return items


def _descriptions(table: Table, settings: DataSettings) -> pl.DataFrame:
    texts = [read_text(table, name) for name in settings.text_cols]
    for name, text in zip(settings.text_cols, texts, strict=True):
        refuse_longer(table, name, text, MAX_TEXT_BYTES)
    no_text, parts = pl.lit(None, pl.String), [pl.lit(text) for text in texts]
    joined = pl.concat_str(parts, separator=". ", ignore_nulls=True) if texts else no_text
    ids = read_ids(table, catalog_columns(settings)[0], "the catalogue's id column")
    return pl.DataFrame({"item_id": ids}).with_columns(
        title=parts[0] if texts else no_text,
        text=joined.replace("", None),
        **{
            ATTRIBUTE + name: read_categories(table, name, "an attribute column")
            for name in settings.attribute_cols
        },
        **({VECTOR: _read_vectors(table, settings.vector_col)} if settings.vector_col else {}),
    )


def _read_vectors(table: Table, column: str) -> pl.Series:
    """From lists of numbers, or from text such as `[0.1, 0.2]` or `0.1 0.2`."""
    values = table.any_column(column, "the vector column")
    if not isinstance(values.dtype, pl.List | pl.Array):
        values = as_text(table.column(column, "the vector column"))
        values = values.str.extract_all(r"[^\s,;|\[\](){}]+")
    vectors = values.cast(pl.List(pl.Float32), strict=False)
    lengths = vectors.list.len()
    is_whole = vectors.list.eval(pl.element().is_finite().fill_null(False)).list.all()
    table.refuse_where(~is_whole, column, "is not a list of finite numbers.")
    usual = lengths.filter(lengths > 0).mode().max()
    wrong = (lengths > 0) & ((lengths != usual) | ~lengths.is_between(2, _MAX_WIDTH))
    problem = f"needs the length of the other vectors, between 2 and {_MAX_WIDTH:,}."
    table.refuse_where(wrong, column, problem)
    return pl.select(pl.when(lengths > 0).then(vectors)).to_series()
