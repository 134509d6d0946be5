"""On a simulated shop that opens from 8 to 18, but not on Saturdays or in a ten-day holiday."""

import numpy as np
import polars as pl
import pytest
from chronorec.components.data.feed import Feed
from chronorec.components.data.times import DAY, HOUR
from chronorec.components.monitoring.alarms import champion_is_fresh, feed_is_current
from chronorec.components.monitoring.checks import check_feed
from chronorec.components.monitoring.drift import measure_drift
from chronorec.components.monitoring.settings import CheckSettings

MONDAY = 20_458 * DAY
OPEN_DAYS = [day for day in range(70) if day % 7 != 5 and not 40 <= day < 50]
SETTINGS = CheckSettings()


def trade(day, rows=400, click_rate=0.2, guests=0.2, items=20):
    random = np.random.default_rng(day)
    return pl.DataFrame(
        {
            "user_id": [None if guest else "u" for guest in random.random(rows) < guests],
            "item_id": random.integers(items, size=rows).astype(str),
            "time": MONDAY + day * DAY + random.integers(8 * HOUR, 18 * HOUR, rows),
            "label": (random.random(rows) < click_rate).astype(np.int8),
        },
        schema_overrides={"user_id": pl.String},
    )


LOG = pl.concat([trade(day) for day in OPEN_DAYS])


def feed(*more, log=LOG):
    return Feed.of(pl.concat([log, *more]), "UTC")


def failed(new, champion, now=MONDAY + 80 * DAY):
    return [check.name for check in check_feed(new, champion, now, SETTINGS) if not check.passed]


def test_closed_days_stop_no_run_at_any_hour():
    champion = None
    for now in range(MONDAY + 9 * HOUR, MONDAY + 70 * DAY, 11 * HOUR):
        today = feed(log=LOG.filter(pl.col("time") < now))
        assert failed(today, champion, now) == []
        champion = today


@pytest.mark.parametrize(
    ("day", "name"),
    [
        (trade(70, rows=20), "volume"),
        (trade(90), "times in the future"),
        (trade(70, click_rate=0.02), "click rate"),
        (trade(70, click_rate=0.6), "click rate"),
        (trade(70, guests=0.9), "missing users"),
        (trade(70, guests=1), "missing users"),
    ],
)
def test_a_broken_day_fails_its_own_check_until_a_champion_has_it(day, name):
    assert failed(feed(day), feed()) == [name]
    assert (
        failed(
            feed(day, day.with_columns(pl.col("time") + DAY * (name != "times in the future"))),
            feed(day),
        )
        == []
    )


def test_a_log_that_lost_most_of_its_rows_fails():
    assert failed(feed(log=LOG.tail(4000)), feed()) == ["log size"]
    assert failed(feed(log=LOG.tail(15_000)), feed()) == []


@pytest.mark.parametrize(
    ("before", "now", "stops"),
    [(0, 0.1, False), (0, 0.3, True), (0.9, 0.92, False), (0.9, 0.99, True), (None, 0.6, True)],
)
def test_a_catalogue_that_lost_much_of_the_shop_fails_without_any_new_event(before, now, stops):
    new, champion = (feed().model_copy(update={"withdrawn": share}) for share in (now, before))
    assert failed(new, champion) == ["catalogue"] * stops


def test_drift_is_measured_and_stops_nothing():
    week = [
        trade(day, rows=600, click_rate=0.25, items=10) for day in range(70, 77) if day % 7 != 5
    ]
    drift = measure_drift(feed(*week), feed())
    assert failed(feed(*week), feed()) == []
    assert (drift.volume, drift.top_items_moved) == pytest.approx((1.5, 0.5), abs=0.05)
    assert drift.click_rate == pytest.approx((0.2, 0.25), abs=0.02)
    assert drift.hours_moved < 0.06


def test_an_overdue_feed_and_an_old_champion_raise_alarms():
    friday = feed(log=LOG.filter(pl.col("time") < MONDAY + 33 * DAY))
    assert feed_is_current(friday, MONDAY + 35 * DAY + 4 * HOUR, SETTINGS).passed
    overdue = feed_is_current(friday, friday.newest + 4 * DAY, SETTINGS)
    assert not overdue.passed
    assert "is 4 days old" in overdue.detail
    ages = [champion_is_fresh("ranker", 0, days * DAY, SETTINGS).passed for days in (13, 15)]
    assert ages == [True, False]
