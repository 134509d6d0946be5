"""Labels from a column of clicks, of ratings or of event types."""

import polars as pl

from .feedback import CLICK_WITHIN
from .ids import as_text, without_missing
from .reading.table import Table
from .row_filters import is_one_of, read_numbers
from .settings import DataSettings

_LABELS = {
    **dict.fromkeys(("1", "true", "yes", "t", "y"), 1),
    **dict.fromkeys(("0", "false", "no", "f", "n"), 0),
}


def read_labels(table: Table, settings: DataSettings) -> pl.Series:
    column, role = settings.label_col, "the label column"
    if column is None:
        return pl.ones(len(table.rows), pl.Int8, eager=True)
    if settings.positive_from is not None:
        return (read_numbers(table, column, role) >= settings.positive_from).cast(pl.Int8)
    values = table.column(column, role)
    distinct = values.drop_nulls().unique()
    text = without_missing(as_text(distinct))
    if settings.positive_values:
        labels = is_one_of(text, settings.positive_values).cast(pl.Int8)
    else:
        labels = text.str.to_lowercase().replace_strict(_LABELS, default=None, return_dtype=pl.Int8)
        table.refuse_where(
            values.is_in(distinct.filter(labels.is_null() & text.is_not_null()).implode()),
            column,
            "is not a label. Use 1 and 0, true and false, or yes and no. For ratings, pass "
            "--positive-from 4, and for event types, --positive-values click,purchase.",
        )
    return values.replace_strict(distinct, labels, default=None, return_dtype=pl.Int8)


def join_clicks(events: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """In a log of event types, a click labels the impression before it, as in the service.

    Returns the events, oldest first as they were given, and which clicks have been joined.
    """
    rows = events.select("user_id", "item_id", "time", "label").with_row_index("click")
    shown = rows.filter(pl.col("label") == 0).drop("label").rename({"click": "impression"})
    pairs = (
        rows.filter(pl.col("label") == 1)
        .join_asof(
            shown,
            on="time",
            by=["user_id", "item_id"],
            tolerance=CLICK_WITHIN,
            check_sortedness=False,
        )
        .drop_nulls("impression")
    )
    labels = events["label"].clone().scatter(pairs["impression"].unique(), 1)
    return events.with_columns(labels), rows["click"].is_in(pairs["click"].implode())
