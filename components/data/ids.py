"""Ids and category values are exact text."""

import hashlib
from collections.abc import Collection

import polars as pl

from .reading.limits import MAX_ID_BYTES, MAX_VALUE_BYTES
from .reading.table import Table, stripped

WHOLE_NUMBER = r"^(-?\d+)\.0+$"
# How databases, R, pandas and spreadsheets write a missing value.
MISSING = ["NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "<NA>"]
_UNSET = ["null", "none", "undefined", "(null)", "<null>", "<nil>", "(none)", "(not set)"]
_UNSET += [f"[object {kind}]" for kind in ("Object", "Undefined", "Null", "Promise")]
_CASES = (str, str.lower, str.upper, str.title)
PLACEHOLDERS = frozenset(["", "NAN", *MISSING, *(case(one) for one in _UNSET for case in _CASES)])
"""What programs write for an id that is not set. Guests must not become one user.

`0`, `-1`, `nil`, `na` and `Nan` are not among them, since each is somebody's real code or name.
"""
GUEST = "guest:"
"""Before a session's id, it makes the user of a history without one."""


def as_text(values: pl.Series) -> pl.Series:
    """Text without the `.0` that a spreadsheet or a float column adds to a whole number."""
    text = values.cast(pl.String)
    if values.dtype.is_integer():
        return text
    text = stripped(text)
    return (
        text.str.replace(WHOLE_NUMBER, "${1}")
        if text.str.contains(".0", literal=True).any()
        else text
    )


def without_missing(text: pl.Series, spellings: Collection[str] = MISSING) -> pl.Series:
    missing = text.is_in(list(spellings))
    return text.set(missing.fill_null(False), None) if missing.any() else text


def as_numbers(text: pl.Series) -> pl.Series:
    """Also prices such as $1,250.00. Null for any other text."""
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    is_price = text.str.contains(r"\p{Sc}|,\d{3}\.") & ~text.str.contains(r",\d\d?\b")
    bare = text.str.replace_all(r"[\p{Sc}\s,]", "").cast(pl.Float64, strict=False)
    return bare.zip_with(is_price.fill_null(False), numbers)


def as_category(values: pl.Series) -> pl.Series:
    """Also with true and false spelled as in JSON, so that a request's values match the log's."""
    text = as_text(values)
    if not text.str.len_bytes().is_between(len("true"), len("false")).any():
        return text
    return text.str.replace(r"(?i)^true$", "true").str.replace(r"(?i)^false$", "false")


def read_ids(table: Table, column: str, setting: str) -> pl.Series:
    values = table.column(column, setting)
    text = as_text(values)
    if values.dtype.is_integer():
        return text
    if values.dtype.is_float():
        rounded = values.abs() >= 2.0 ** (53 if values.dtype == pl.Float64 else 24)
    else:
        rounded = text.str.contains(r"^\d([.,]\d+[eE]\+\d+|\.\d+e\d\d|[eE]\+\d+)$")
    table.refuse_where(rounded, column, "is an id that lost digits. Export the ids as text.")
    refuse_longer(table, column, text, MAX_ID_BYTES)
    table.refuse_where(text.str.contains("\0", literal=True), column, "is an id with a NUL in it.")
    return without_missing(text, PLACEHOLDERS)


def read_categories(table: Table, column: str, setting: str) -> pl.Series:
    text = as_category(table.column(column, setting))
    if table.decimal_comma and without_missing(text).str.contains(r"^-?\d+(,\d+)?$").all():
        text = as_text(text.str.replace(",", ".", literal=True))
    refuse_longer(table, column, text, MAX_VALUE_BYTES)
    return text


def refuse_longer(table: Table, column: str, text: pl.Series, most: int) -> None:
    table.refuse_where(text.str.len_bytes() > most, column, f"is longer than {most:,} bytes.")


def user_digest(user_id: str) -> str:
    """How a forgotten user is remembered, so that their id is kept nowhere."""
    return hashlib.sha256(user_id.encode()).hexdigest()


def without_users(table: pl.DataFrame, digests: Collection[str]) -> pl.DataFrame:
    return table.filter(~is_forgotten(table["user_id"], digests))


def is_forgotten(user_ids: pl.Series, digests: Collection[str]) -> pl.Series:
    ids = user_ids.drop_nulls().unique() if digests else ()
    gone = pl.Series([one for one in ids if user_digest(one) in digests], dtype=pl.String)
    return user_ids.is_in(gone.implode()).fill_null(False)
