"""The state of a log's newest days, which the data checks read."""

from typing import Self, cast

import numpy as np
import polars as pl
from pydantic import BaseModel

from ..arrays import Bools
from .strays import without_strays
from .times import DAY, local_hours

_DAYS, _WEEKS, _TOP_ITEMS = 56, 4, 50


class Day(BaseModel):
    rows: int
    no_user: int
    clicks: int
    """Among the rows that have a user."""


class Export(BaseModel):
    """The files or the query alone, so that collected events cannot hide their silence."""

    newest: int
    longest_gap: int
    """Between two events in its newest four weeks, which `rows_a_day` is about too."""
    rows_a_day: float
    collected_since: int
    """Rows that only the service has, from after `newest`."""

    @classmethod
    def of(cls, exported: pl.Series, collected: pl.Series) -> Self | None:
        """From the rows' times."""
        if not exported.count():
            return None
        newest = cast(int, exported.max())
        times = exported.filter(exported > newest - 7 * _WEEKS * DAY).sort().to_numpy()
        return cls(
            newest=newest,
            longest_gap=int(np.diff(times).max(initial=0)),
            rows_a_day=len(times) / max(1, (newest - times[0]) / DAY),
            collected_since=int((collected > newest).sum()),
        )


class Feed(BaseModel):
    """Without stray times and rows that are over a cap, but for `events` and `newest_row`."""

    events: int
    newest: int
    days: list[Day]
    """Spans of 24 hours, counted back from the newest event, so that none is partial."""
    usual_rows: float
    """The median, over earlier weeks, for the hours that the newest span was active."""
    longest_gap: int
    """Between two events, in the newest four weeks."""
    hours: list[int]
    """The newest week's events by hour of the day."""
    top_items: dict[str, float]
    """The shares of that week's events."""
    export: Export | None = None
    withdrawn: float | None = None
    """The share of events on items that cannot be recommended. Release 0.3 recorded neither
    this nor the next two, and left no rows out."""
    bounded_events: int | None = None
    newest_row: int | None = None

    @classmethod
    def of(
        cls,
        events: pl.DataFrame,
        timezone: str,
        export: Export | None = None,
        withdrawn: float = 0,
        over_cap: Bools | None = None,
    ) -> Self:
        """From user_id, which may be null, item_id, time and label."""
        n_rows, all_times = len(events), events["time"].to_numpy()
        newest_row = int(all_times.max())
        bounded = np.ones(n_rows, dtype=bool) if over_cap is None or over_cap.all() else ~over_cap
        bounded = without_strays(bounded, all_times)
        times = all_times[bounded]
        newest, oldest = int(times.max()), int(times.min())
        recent = events.filter(bounded & (all_times > newest - _DAYS * DAY))
        times, no_user = recent["time"].to_numpy(), recent["user_id"].is_null().to_numpy()
        back, n_days = (newest - times) // DAY, min(_DAYS, (newest - oldest) // DAY + 1)
        counted = (np.ones(len(times)), no_user, recent["label"].to_numpy() * ~no_user)
        counts = np.array([np.bincount(back, one, n_days) for one in counted], dtype=np.int64)

        # From the span's first event, so that a shop that has just reopened is not taken for quiet.
        span = np.array([times[back == 0].min(), newest + 1])
        times = np.sort(times)
        earlier = [span - 7 * weeks * DAY for weeks in range(1, _WEEKS + 1)]
        if earlier[0][0] < oldest:
            earlier = [span - days * DAY for days in range(1, 7)]
        usual = [
            np.ptp(times.searchsorted(one.astype(times.dtype)))
            for one in earlier
            if one[0] >= oldest
        ]
        week = recent.filter(pl.col("time") > newest - 7 * DAY)
        by_item = week["item_id"].value_counts()
        top = by_item.top_k(_TOP_ITEMS, by=["count", "item_id"], reverse=[False, True])
        top = top.sort("count", "item_id", descending=[True, False])
        return cls(
            events=n_rows,
            newest=newest,
            days=[Day(rows=rows, no_user=none, clicks=clicks) for rows, none, clicks in counts.T],
            usual_rows=float(np.median(usual)) if usual else 0,
            longest_gap=int(np.diff(times[times > newest - 7 * _WEEKS * DAY]).max(initial=0)),
            hours=np.bincount(
                local_hours(week["time"].to_numpy(), timezone) % 24, minlength=24
            ).tolist(),
            top_items={item: count / len(week) for item, count in top.rows()},
            export=export,
            withdrawn=withdrawn,
            bounded_events=int(bounded.sum()),
            newest_row=newest_row,
        )
