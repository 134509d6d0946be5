"""An event that the service collected and an export holds counts once, whatever its clock."""

import numpy as np
import polars as pl
import pytest
from chronorec.components.answering.bundle import HISTORIES, ITEMS, Manifest
from chronorec.components.answering.live import Live
from chronorec.components.answering.lookup import Lookup
from chronorec.components.answering.request import Request
from chronorec.components.data.feedback import Feedback
from chronorec.components.data.ingest import ingest
from chronorec.components.data.settings import DataSettings
from chronorec.components.data.stamps import one_to_one
from chronorec.components.data.times import SECOND
from hypothesis import given
from hypothesis import strategies as st
from support import COLUMNS

from chronorec import ChronoRecError

HOUR, DAY = 3600, 86_400
START = 1_774_137_600  # 22 March 2026, a week before Europe's clocks change
PAIR = ["user_id", "item_id"]


def wall(zone):
    """Local times that are taken for UTC."""
    moment = pl.from_epoch("timestamp").dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return moment.dt.replace_time_zone(None).dt.epoch("s")


T = pl.col("timestamp")
CLOCKS = {
    "right": T + T % 7,
    "an hour ahead": T + HOUR,
    "eight hours behind": wall("America/Los_Angeles"),
    "a half-hour zone": wall("Asia/Kolkata"),
    "daylight saving": wall("Europe/Berlin"),
    "daylight saving from UTC": wall("Europe/London"),
    "a lag": T + 437 + T % 30,
    "a lag of a day": T + DAY + 1000,
    "minutes": T // 60 * 60,
    "quarters, in another zone": wall("Asia/Tokyo") // 900 * 900,
    "hours": T // HOUR * HOUR,
    "the nearest hour": (T + HOUR // 2) // HOUR * HOUR,
    "hours, in another zone": wall("Asia/Kolkata") // HOUR * HOUR,
    "dates": T // DAY * DAY,
    "dates in the east": wall("Asia/Tokyo") // DAY * DAY,
    "dates in the west": wall("America/New_York") // DAY * DAY,
    "local midnights": wall("Europe/Berlin") // DAY * DAY - wall("Europe/Berlin") + T,
}


def simulated(seed, size=600, users=30, items=40):
    """Two weeks in which users often come back to an item."""
    rng = np.random.default_rng(seed)
    columns = {
        "user_id": rng.integers(users, size=size).astype(str),
        "item_id": (items * rng.random(size) ** 2).astype(int).astype(str),
        "timestamp": START + rng.choice(14 * DAY, size, replace=False),
    }
    return pl.DataFrame(columns).sort("timestamp")


def habits(seed, jitter):
    """Each user has one item at their own hour, every day."""
    user, day = (one.ravel() for one in np.mgrid[:20, :14])
    noise = np.random.default_rng(seed).normal(0, jitter, len(user)).astype(int)
    times = START + day * DAY + 6 * HOUR + user * 1931 + noise
    return pl.DataFrame({"user_id": user.astype(str), "item_id": "tea", "timestamp": times})


def as_feedback(events, kind="click", after=0):
    rows = events.select(*PAIR, "timestamp").rows()
    return [Feedback(user, item, (time + after) * SECOND, kind, None) for user, item, time in rows]


def run(folder, exported, feedback, **data):
    exported.write_parquet(folder / "log.parquet")
    settings = DataSettings(events=["log.parquet"], **COLUMNS, **data)
    events = ingest(settings, folder, feedback=feedback).events
    return events.with_columns(timestamp=pl.col("time") // SECOND)


def counts(events):
    return sorted(events.group_by(PAIR).len().rows())


def served(folder, stored, feedback, user):
    """The items and times of the user's history."""

    class Ledger(Live):
        def feedback(self, user_ids):
            return {one: [e for e in feedback if e.user_id == one] for one in user_ids}

    items = stored["item_id"].unique().sort()
    items.to_frame().write_parquet(folder / ITEMS)
    item = pl.col("item_id").rank("dense") - 1
    histories = stored.select("user_id", item=item, time=T * SECOND, label=1)
    histories.sort("user_id", "time").write_parquet(folder / HISTORIES)
    manifest = Manifest(kind="generator", timezone="UTC", trained_through=0, labelled=False)
    request = Request(user_id=user, time=START + 30 * DAY)
    events = Lookup(folder, manifest, Ledger()).queries([request], same_time=True).events
    return sorted(zip(items[events.item], (events.time // SECOND).tolist(), strict=True))


@given(st.lists(st.integers(0, 30)), st.lists(st.integers(0, 30)), st.integers(0, 6))
def test_pairing_equals_the_plain_loop(points, lows, width):
    points, lows, expected = sorted(points), sorted(lows), {}
    for row, low in enumerate(lows):
        within = (n for n, point in enumerate(points) if low <= point <= low + width)
        if free := [n for n in within if n not in expected.values()]:
            expected[row] = free[0]
    found = one_to_one(np.array(points), np.array(lows), np.array(lows) + width)
    assert dict(zip(*found, strict=True)) == expected


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("seed", range(3))
def test_every_event_counts_once(tmp_path, clock, seed):
    """The export begins before the service and ends before it, and may have been dropped twice."""
    events = simulated(seed)
    exported = events.filter(T < START + 12 * DAY).with_columns(timestamp=CLOCKS[clock])
    collected = events.filter(T >= START + 3 * DAY)
    # What a rounded export alone holds twice in one step is a duplicate, as without the service.
    before = exported.head(len(events) - len(collected))
    kept = before.unique().join(exported.slice(len(before)), on=before.columns, how="anti")
    found = run(tmp_path, pl.concat([exported] * (1 + (seed == 2))), as_feedback(collected))
    assert counts(found) == counts(pl.concat([kept, collected]))


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_served_history_counts_every_event_once(tmp_path, clock):
    events = simulated(0, size=300, users=2, items=150)
    own = sorted(events.filter(user_id="0").select("item_id", "timestamp").rows())
    exported = events.with_columns(timestamp=CLOCKS[clock])
    trained = run(tmp_path, exported, as_feedback(events))
    assert counts(trained) == counts(events)
    # The second was trained before the service had the events.
    for stored in (trained, exported.unique()):
        history = served(tmp_path, stored, as_feedback(events), "0")
        assert [item for item, _ in history] == [item for item, _ in own]
        assert max(abs(a[1] - b[1]) for a, b in zip(history, own, strict=True)) <= 60


@pytest.mark.parametrize("jitter", [0, 30, 900])
@pytest.mark.parametrize("clock", ["right", "an hour ahead", "dates"])
@pytest.mark.parametrize("overlap", [0, 5])
def test_a_habit_is_not_taken_for_an_offset(tmp_path, jitter, clock, overlap):
    events = habits(0, jitter)
    exported = events.filter(START + (7 + overlap) * DAY > T).with_columns(timestamp=CLOCKS[clock])
    feedback = as_feedback(events.filter(T >= START + 7 * DAY))
    assert counts(run(tmp_path, exported, feedback)) == counts(events)


def test_other_events_on_the_same_items_are_kept(tmp_path):
    """Such as the purchases that follow some of the clicks."""
    clicks, rng = simulated(1, size=2000), np.random.default_rng(0)
    delays = pl.Series(120 + rng.exponential(900, 600).astype(int))
    bought = clicks.sample(600, seed=0).with_columns(T + delays)
    assert len(run(tmp_path, bought, as_feedback(clicks))) >= 2598


@pytest.mark.parametrize("clock", ["an hour ahead", "daylight saving", "dates"])
@pytest.mark.parametrize("form", ["labels", "late labels", "event types"])
def test_impressions_and_their_clicks_count_once(tmp_path, clock, form):
    shown = simulated(2).with_columns(label=(T % 3 == 0).cast(int))
    clicked = shown.filter(label=1)
    feedback = as_feedback(shown, "impression") + as_feedback(clicked, after=95)
    exported, data = shown, {"label_col": "label"}
    if form == "late labels":
        exported = shown.with_columns(label=pl.col("label") * (T % 2))
    elif form == "event types":
        exported = pl.concat([shown.with_columns(label=T * 0), clicked.with_columns(T + 95)])
        data["positive_values"] = ["1"]
    found = run(tmp_path, exported.with_columns(timestamp=CLOCKS[clock]), feedback, **data)
    assert counts(found) == counts(shown)
    assert counts(found.filter(label=1)) == counts(clicked)


def test_times_that_follow_no_rule_stop_the_run_unless_they_are_few(tmp_path):
    events = simulated(3)
    lags = pl.Series(np.random.default_rng(0).integers(100, 5 * HOUR, len(events)))
    with pytest.raises(ChronoRecError, match="up to 6 hours out by no steady amount"):
        run(tmp_path, events.with_columns(T + lags), as_feedback(events))
    stragglers = events.with_columns(T + (T % 10 == 0) * lags)
    assert counts(run(tmp_path, stragglers, as_feedback(events))) == counts(events)


def test_a_click_just_before_midnight_is_not_the_next_days_row(tmp_path):
    times = [START - 20, START + 9 * HOUR, START + DAY + 77]
    events = pl.DataFrame({"user_id": "u", "item_id": "a", "timestamp": times})
    stored = events.with_columns(timestamp=CLOCKS["dates"])
    assert served(tmp_path, stored, as_feedback(events), "u") == [("a", time) for time in times]


def test_a_served_history_has_purchases_and_no_placeholders(tmp_path):
    rows = [("u", "a", START + 1), ("u", "undefined", START + 2), ("undefined", "a", START + 3)]
    stored = pl.DataFrame(rows, [*PAIR, "timestamp"], orient="row")
    feedback = as_feedback(stored, "revenue", after=HOUR)
    assert served(tmp_path, stored, feedback, "u") == [("a", START + 1), ("a", START + HOUR + 1)]
    assert served(tmp_path, stored, feedback, "undefined") == []
