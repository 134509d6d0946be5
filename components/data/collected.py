"""Adding the events that the service collected to those that were exported."""

from collections.abc import Sequence

import polars as pl

from .feedback import Feedback, reconcile, to_rows
from .settings import DataSettings


def with_feedback(
    events: pl.DataFrame, feedback: Sequence[Feedback], settings: DataSettings
) -> pl.DataFrame:
    """An event that the files hold too counts once."""
    rows, pair = to_rows(feedback, settings.label_col is not None), ["user_id", "item_id"]
    if not rows:
        return events
    keys = [(row.user_id, row.item_id) for row in rows]
    logged = events.with_row_index().drop_nulls(["time", "label"])
    logged = logged.join(pl.DataFrame(keys, pair, orient="row"), on=pair, how="semi")
    new, clicked = reconcile(
        zip(keys, rows, strict=True),
        zip(logged.select(pair).iter_rows(), logged["time"], logged["label"], strict=True),
    )
    cells = [
        (
            r.user_id,
            r.item_id,
            r.time,
            r.label,
            *map((r.context or {}).get, settings.context_cols),
            None,
        )
        for r in new
    ]
    labels = events["label"].clone().scatter(logged["index"].gather(clicked), 1)
    return pl.concat(
        [events.with_columns(labels), pl.DataFrame(cells, events.schema, orient="row")]
    )
