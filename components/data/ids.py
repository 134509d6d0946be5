"""Ids and category values are exact text."""

import hashlib
import zlib
from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .tables import Table

WHOLE_NUMBER = r"^(-?\d+)\.0+$"
# How databases, R, pandas and spreadsheets write a missing id. Guests must not become one user.
MISSING = ["NULL", "null", "\\N", "NA", "N/A", "#N/A", "NaN", "nan", "None", "<NA>"]


def as_text(values: pl.Series) -> pl.Series:
    """Text without the `.0` that a spreadsheet or a float column adds to a whole number."""
    text = values.cast(pl.String)
    if values.dtype.is_integer():
        return text
    return text.str.strip_chars().str.replace(WHOLE_NUMBER, "${1}").replace("", None)


def as_category(values: pl.Series) -> pl.Series:
    """Also with true and false spelled as in JSON, so that a request's values match the log's."""
    text = as_text(values)
    return text.str.replace(r"(?i)^true$", "true").str.replace(r"(?i)^false$", "false")


def read_ids(table: Table, column: str, setting: str) -> pl.Series:
    values = table.column(column, setting)
    text = as_text(values)
    if values.dtype.is_float():
        rounded = values.abs() >= 2.0 ** (53 if values.dtype == pl.Float64 else 24)
    else:
        rounded = text.str.contains(r"^\d([.,]\d+)?[eE]\+\d+$")
    table.refuse_where(rounded, column, "is an id that lost digits. Export the ids as text.")
    return text.set(text.is_in(MISSING).fill_null(False), None)


def user_digest(user_id: str) -> str:
    """How a forgotten user is remembered, so that their id is kept nowhere."""
    return hashlib.sha256(user_id.encode()).hexdigest()


def without_users(table: pl.DataFrame, digests: Collection[str]) -> pl.DataFrame:
    if not digests:
        return table
    ids = table["user_id"].drop_nulls().unique()
    gone = pl.Series([one for one in ids if user_digest(one) in digests], dtype=pl.String)
    return table.filter(~pl.col("user_id").is_in(gone.implode()).fill_null(False))


def stable_hashes(ids: pl.Series) -> NDArray[np.uint64]:
    """A hash of each id that is the same on every machine and in every library version."""
    distinct = ids.unique()
    hashes = pl.Series([zlib.crc32(text.encode()) for text in distinct], dtype=pl.UInt64)
    return ids.replace_strict(distinct, hashes).to_numpy()
