"""When a log's events happen: by hour, weekday and date, and in bursts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ..data.catalog import ATTRIBUTE
from ..data.dataset import Dataset
from ..data.times import HOUR, weekday
from ..ranker.burst import surges

_BURSTS, _LEAST_EXCESS = 10, 3
_MOST_POINTS = 400


class Rhythm(NamedTuple):
    """On the workspace's wall clock."""

    week: pl.DataFrame
    """weekday (from Monday), hour and events."""
    hours: pl.DataFrame
    """hour, events and click_rate."""
    days: pl.DataFrame
    """date and events. On a long log, each row is the daily mean of several days."""


def rhythm_of(log: Dataset) -> Rhythm:
    hour = log.events.hour
    events = pl.DataFrame(
        {"weekday": weekday(hour), "hour": hour % 24, "day": hour // 24, "label": log.events.label}
    )
    counts = np.bincount(events["day"] - events["day"].min())  # so that a closed day shows as 0
    starts = np.arange(0, len(counts), -(-len(counts) // _MOST_POINTS))
    means = np.add.reduceat(counts, starts) / np.diff(starts, append=len(counts))
    dates = pl.Series(starts + hour.min() // 24).cast(pl.Date)
    return Rhythm(
        week=events.group_by("weekday", "hour").len("events").sort("weekday", "hour"),
        hours=events.group_by("hour")
        .agg(events=pl.len(), click_rate=pl.col("label").mean())
        .sort("hour"),
        days=pl.DataFrame({"date": dates, "events": means}),
    )


def largest_bursts(log: Dataset, attribute: str | None = None) -> pl.DataFrame:
    """The hours in which an item, or an attribute's value, had the most events beyond its usual.

    The columns are name, title, hour, events, usual and burst (DTE, Eq. 9).
    """
    column = log.items[ATTRIBUTE + attribute if attribute else "item_id"]
    entity_of_item = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    found = surges(entity_of_item[log.events.item], log.events.hour)
    top = np.argsort(found.usual - found.traffic, kind="stable")[:_BURSTS]
    top = top[(found.traffic - found.usual)[top] >= _LEAST_EXCESS]
    entities, first_item = np.unique(entity_of_item, return_index=True)
    item = first_item[entities.searchsorted(found.entity[top])]
    return pl.DataFrame(
        {
            "name": column[item],
            "title": pl.Series([None] * len(top)) if attribute else log.items["title"][item],
            "hour": pl.Series(found.hour[top] * HOUR).cast(pl.Datetime("us")),
            "events": found.traffic[top],
            "usual": found.usual[top],
            "burst": found.bursts[top],
        }
    )
