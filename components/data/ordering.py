"""Putting events in order of time, and finding those that repeat."""

import polars as pl

from .event_rows import ROW, LeftOut
from .settings import DataSettings


def in_time_order(
    events: pl.DataFrame, settings: DataSettings, seed: int, left_out: LeftOut
) -> pl.DataFrame:
    """Without duplicates. Ties are shuffled, unless the settings keep the file's order."""
    cells = [name for name in events.columns if name != ROW]
    # Each row's place depends on that row alone, so other rows and the file's order cannot move it.
    tie = events.select(cells).hash_rows(seed)
    keys = pl.DataFrame({"time": events["time"], "tie": tie})
    order = keys.select(pl.arg_sort_by("time", "tie", maintain_order=True)).to_series()
    # Equal rows have equal hashes, so they are now neighbours.
    in_order = tie[order]
    places = (in_order == in_order.shift()).arg_true()
    later, earlier = order[places], order[places - 1]
    is_same = events[later].select(pl.struct(cells)).to_series()
    is_same = is_same.eq_missing(events[earlier].select(pl.struct(cells)).to_series())
    repeats = pl.repeat(False, len(events), eager=True).scatter(later.filter(is_same), True)
    distinct = left_out.drop(events, repeats, "duplicate")
    if settings.tie_order == "file":
        return distinct.sort("time", maintain_order=True)
    return events[order.filter(~repeats[order])]
