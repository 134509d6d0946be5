"""When a log's events happen: by hour, weekday and date, and in bursts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ..data.catalog import ATTRIBUTE
from ..data.dataset import Dataset
from ..data.times import HOUR, weekday
from ..ranker.burst import surges

_BURSTS = 10


class Rhythm(NamedTuple):
    """On the workspace's wall clock."""

    week: pl.DataFrame
    """weekday (from Monday), hour and events."""
    hours: pl.DataFrame
    """hour, events and click_rate."""
    days: pl.DataFrame
    """date and events."""


def rhythm_of(log: Dataset) -> Rhythm:
    hour = log.events.hour
    events = pl.DataFrame(
        {"weekday": weekday(hour), "hour": hour % 24, "day": hour // 24, "label": log.events.label}
    )
    counts = np.bincount(events["day"] - events["day"].min())  # so that a closed day shows as 0
    dates = pl.Series(np.arange(len(counts)) + hour.min() // 24).cast(pl.Date)
    return Rhythm(
        week=events.group_by("weekday", "hour").len("events").sort("weekday", "hour"),
        hours=events.group_by("hour")
        .agg(events=pl.len(), click_rate=pl.col("label").mean())
        .sort("hour"),
        days=pl.DataFrame({"date": dates, "events": counts}),
    )


def largest_bursts(log: Dataset, attribute: str | None = None) -> pl.DataFrame:
    """The hours in which an item, or an attribute's value, had the most events beyond its usual.

    The columns are name, title, hour, events, usual and burst (DTE, Eq. 9).
    """
    column = log.items[ATTRIBUTE + attribute if attribute else "item_id"]
    entity_of_item = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    found = surges(entity_of_item[log.events.item], log.events.hour)
    top = np.argsort(found.usual - found.traffic, kind="stable")[:_BURSTS]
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
