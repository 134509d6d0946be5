"""Reading the catalogue: one row an item, with its text and attributes."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..errors import ChronoRecError
from .ids import as_category, as_text, read_ids
from .settings import DataSettings
from .tables import Table, read_table

# Users' column names get a prefix, so that they cannot collide with ours.
ATTRIBUTE = "attribute:"


def read_catalog(settings: DataSettings, base: Path, added: Sequence[Path] = ()) -> pl.DataFrame:
    """item_id, title, text and the attributes, by id.

    Where files disagree about an item, the catalogue proper counts, and then the latest added.
    """
    if settings.items is None:
        return pl.DataFrame(schema=dict.fromkeys(("item_id", "title", "text"), pl.String))
    proper = _items(read_table(base / settings.items, settings.encoding), settings)
    files = [proper, *(read_added_items(file, settings) for file in reversed(added))]
    return pl.concat(files).unique("item_id", keep="first").sort("item_id")


def read_added_items(file: Path, settings: DataSettings) -> pl.DataFrame:
    """A file with the catalogue's id column, and at least one of its other columns."""
    described_by = list(dict.fromkeys([*settings.text_cols, *settings.attribute_cols]))
    if not described_by:
        raise ChronoRecError(
            "This workspace has no item text or attributes, so nothing could be known of a new "
            "item. Name a catalogue under data in params.yaml, and run again."
        )
    table = read_table(file, settings.encoding)
    missing = [name for name in described_by if name not in table.rows.columns]
    if missing == described_by:
        raise ChronoRecError(f"{file} needs at least one of the columns {', '.join(missing)}.")
    filled = table.rows.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)
    return _items(Table(file, filled), settings)


def _items(table: Table, settings: DataSettings) -> pl.DataFrame:
    id_col = settings.catalog_id_col or settings.item_col
    texts = [pl.lit(as_text(table.column(name, "a text column"))) for name in settings.text_cols]
    no_text = pl.lit(None, pl.String)
    joined = pl.concat_str(texts, separator=". ", ignore_nulls=True) if texts else no_text
    catalog = pl.DataFrame({"item_id": read_ids(table, id_col, "the catalogue's id column")})
    catalog = catalog.with_columns(
        title=texts[0] if texts else no_text,
        text=joined.replace("", None),
        **{
            ATTRIBUTE + name: as_category(table.column(name, "an attribute column"))
            for name in settings.attribute_cols
        },
    )
    has_id = catalog["item_id"].is_not_null()
    is_new_row = catalog.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    table.refuse_where(
        has_id & is_new_row & ~catalog["item_id"].is_first_distinct(),
        id_col,
        "is in the catalogue twice, with different values. Keep one row for each item.",
    )
    return catalog.filter(has_id & is_new_row)
