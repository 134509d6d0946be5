"""Replays a real log through the data checks, with a run each night, and lists what they raise."""

import argparse
from pathlib import Path

import polars as pl
from chronorec.components.data.feed import Feed
from chronorec.components.data.ids import read_ids
from chronorec.components.data.reading.files import read_table
from chronorec.components.data.reading.table import Reading
from chronorec.components.data.times import DAY, HOUR, parse_times, to_iso
from chronorec.components.monitoring.alarms import feed_is_current
from chronorec.components.monitoring.checks import check_feed
from chronorec.components.monitoring.settings import CheckSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path)
    parser.add_argument("columns", nargs="+", help="user, item, time and perhaps label")
    parser.add_argument("--time-format")
    parser.add_argument("--hour", type=int, default=3, help="of each run, in UTC")
    options = parser.parse_args()

    table, (user, item, time, *label) = read_table(options.events, Reading()), options.columns
    log = pl.DataFrame(
        {
            "user_id": read_ids(table, user, "the user column"),
            "item_id": read_ids(table, item, "the item column"),
            "time": parse_times(table.rows[time], "UTC", options.time_format),
            "label": table.rows[label[0]].cast(pl.Int8) if label else 1,
        }
    )
    first = (log["time"].min() // DAY + 1) * DAY + options.hour * HOUR
    runs, champion, settings = range(first, log["time"].max() + DAY, DAY), None, CheckSettings()
    for now in runs:
        feed = Feed.of(log.filter(pl.col("time") < now), "UTC")
        stops = [check for check in check_feed(feed, champion, now, settings) if not check.passed]
        for check in [*stops, feed_is_current(feed, now, settings)]:
            if not check.passed:
                print(to_iso(now)[:16], check.name, "|", check.detail)
        champion = champion if stops else feed
    print(len(runs), "runs")


if __name__ == "__main__":
    main()
