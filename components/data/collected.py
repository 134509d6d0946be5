"""Adding the events that the service collected to those that were exported."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..arrays import Ints
from .event_rows import ROW
from .feedback import CLICK_WITHIN, Feedback, to_rows
from .matching import Matching, match_log
from .offsets import REACH
from .rounding import Rounding
from .settings import DataSettings
from .stamps import Stamps
from .times import SECOND

_PAIR = ["user_id", "item_id"]


def with_feedback(
    events: pl.DataFrame, feedback: Sequence[Feedback], settings: DataSettings
) -> pl.DataFrame:
    """The exported rows in their order, and then those that only the service has.

    An event that both have counts once. If the export's time for it is off, it takes the service's.
    """
    if not (rows := to_rows(feedback, settings.label_col is not None)):
        return events
    ours = pl.DataFrame({name: [getattr(row, name) for row in rows] for name in _PAIR})
    span = rows[0].time - REACH * SECOND, rows[-1].time + REACH * SECOND
    theirs = events.with_row_index().drop_nulls([*_PAIR, "label"])
    theirs = theirs.filter(pl.col("time").is_between(*span))
    rounding = Rounding.of(_ints(theirs["time"]))
    theirs = theirs.join(ours, on="user_id", how="semi", maintain_order="left")
    both = pl.concat([ours, theirs.select(_PAIR)])
    key, user = (np.split(_numbered(both, by), [len(rows)]) for by in (_PAIR, ["user_id"]))
    exported = Stamps.of(key[1], _ints(theirs["time"]), _ints(theirs["label"]))
    matching = match_log(Stamps.of_rows(rows, key[0], user[0]), exported, rounding)

    new = [rows[n] for n in matching.new.tolist()]
    cells = [
        *([getattr(row, name) for row in new] for name in (*_PAIR, "time", "label")),
        *([(row.context or {}).get(name) for row in new] for name in settings.context_cols),
        [None] * len(new),
    ]
    corrected = _corrected(theirs, matching)
    events = events.with_columns(
        events[name].clone().scatter(corrected["index"], corrected[name])
        for name in ("time", "label")
    )
    return pl.concat([events, pl.DataFrame(cells, events.schema, orient="col")])


def _corrected(theirs: pl.DataFrame, matching: Matching) -> pl.DataFrame:
    """The index, time and label of the rows that have a partner, or follow one that has."""
    cells = [name for name in theirs.columns if name not in ("index", ROW)]
    is_matched = pl.Series(matching.partner >= 0)
    rows = theirs.with_columns(new_time=matching.times(), new_label=matching.labels())
    rows = rows.with_columns(moved=pl.col("new_time") - pl.col("time"))
    matched, others = rows.filter(is_matched), theirs.filter(~is_matched)
    # A repeated row must stay a duplicate, and a purchase must stay beside its click.
    firsts = matched.unique(cells, keep="first").drop("index", ROW)
    twins = others.join(firsts, on=cells, nulls_equal=True)
    moves = matched.filter(pl.col("moved") != 0).select(*_PAIR, "time", "moved")
    near = (
        others.join(twins, on="index", how="anti")
        .sort("time")
        .join_asof(
            moves.sort("time", maintain_order=True),
            on="time",
            by=_PAIR,
            strategy="nearest",
            tolerance=CLICK_WITHIN,
            check_sortedness=False,
        )
        .drop_nulls("moved")
        .with_columns(new_time=pl.col("time") + pl.col("moved"), new_label="label")
    )
    return pl.concat(
        one.select("index", time="new_time", label=pl.col("new_label").cast(pl.Int8))
        for one in (matched, twins, near)
    )


def _numbered(rows: pl.DataFrame, columns: list[str]) -> Ints:
    """The same number for rows that are equal in these columns."""
    return _ints(rows.with_row_index().select(pl.col("index").first().over(columns)).to_series())


def _ints(column: pl.Series) -> Ints:
    return column.cast(pl.Int64).to_numpy()
