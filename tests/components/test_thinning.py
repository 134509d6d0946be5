"""Crawlers and stray times, added to a simulated shop."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from chronorec.components.answering.bundle import HISTORIES, write_bundle
from chronorec.components.data.dataset import Dataset
from chronorec.components.data.ingest import ingest
from chronorec.components.data.settings import DataSettings
from chronorec.components.data.thinning import Thinning
from chronorec.components.data.times import DAY, SECOND
from chronorec.components.generator.signals.counts import ItemCounts
from chronorec.components.generator.training.targets import Targets
from chronorec.components.monitoring.checks import check_feed
from chronorec.components.monitoring.settings import CheckSettings
from support import COLUMNS, SIMULATION, make_dataset

import chronorec

EVENTS = chronorec.simulate(SIMULATION)[0].drop("slot").cast({"timestamp": pl.Float64})
START, END = EVENTS["timestamp"].min(), EVENTS["timestamp"].max()
IN_1974, YEAR = 130_000_000, 365 * 86_400
LABELLED = {"label_col": "clicked"}


def clicks(times, items=1, user="crawler"):
    item_ids = [f"d{item}" for item in np.random.default_rng(0).integers(items, size=len(times))]
    rows = {"user_id": user, "item_id": item_ids, "timestamp": np.array(times, dtype=float)}
    return pl.DataFrame(rows).with_columns(clicked=1)


def crawl(n, items=1, hours=1):
    return clicks(np.linspace(END - hours * 3600, END + 60, n), items)


def log(*more):
    return pl.concat([EVENTS, *more], how="vertical_relaxed")


def read(folder, events):
    events.write_parquet(folder / "events.parquet")
    return ingest(DataSettings(events=["events.parquet"], **COLUMNS, **LABELLED), folder)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return make_dataset(tmp_path_factory.mktemp("clean"), EVENTS, **LABELLED)


def test_an_ordinary_log_loses_nothing(clean):
    assert (len(clean.table), clean.thinned) == (len(EVENTS), None)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("hours", [1, 500])
@pytest.mark.parametrize(("n", "items"), [(300, 1), (300, 120), (2000, 5), (50_000, 120)])
def test_a_crawler_weighs_no_more_than_a_busy_person(tmp_path, n, items, hours, labelled):
    events = log(crawl(n, items, hours))
    events = events if labelled else events.filter(clicked=1)
    data = make_dataset(tmp_path, events, **LABELLED if labelled else {})
    by_user = dict(data.table.filter(label=1)["user_id"].value_counts().rows())
    assert by_user.pop("crawler", 0) <= max(by_user.values())
    assert sum(by_user.values()) == EVENTS["clicked"].sum()
    in_test = data.table.filter(pl.col("user_id") != "crawler")["time"] >= data.info.test_start
    assert in_test.mean() == pytest.approx(0.1, abs=0.01)


def test_thinning_keeps_what_the_plain_rule_allows_and_whole_baskets(tmp_path):
    """One user has 40 baskets of 5 in one day, and is over the day's cap by the most."""
    baskets = clicks(np.repeat(END // 86_400 * 86_400 - 1 - np.arange(40), 5))
    baskets = baskets.with_columns(item_id=pl.format("d{}", pl.int_range(200) % 100))
    events = read(tmp_path, log(baskets)).events
    days = events.filter(label=1).group_by("user_id", pl.col("time") // DAY).len()
    cap = 3 * days.group_by("user_id").agg(pl.max("len"))["len"].sort()[-6]
    kept = events.filter(Thinning(events).kept()).filter(user_id="crawler")
    assert kept["time"].value_counts()["count"].to_list() == [5] * (cap * cap // 200 // 5) != []


def test_nothing_after_a_cutoff_changes_what_is_kept_before_it(tmp_path):
    cutoffs = {"validation_start": int(END - 4 * 86_400), "test_start": int(END - 2 * 86_400)}
    crawler = crawl(300, 120, hours=500)
    for name, cutoff in cutoffs.items():
        later = clicks(np.linspace(cutoff, END, 5000), 120)
        one, other = (
            make_dataset(tmp_path, rows, split=cutoffs, **LABELLED).before(cutoff * SECOND)
            for rows in (log(crawler), log(crawler, later))
        )
        assert 0 < len(one.table.filter(user_id="crawler")) < 100, name
        assert one.table.equals(other.table)


def test_stored_histories_stay_whole_and_thinned_rows_make_no_items(tmp_path, clean):
    junk = crawl(2000).with_columns(item_id=pl.format("junk{}", pl.int_range(2000)))
    events = log(crawl(300, 5, hours=500), junk, clicks([IN_1974], user="u1"))
    make_dataset(tmp_path, events, **LABELLED).save(tmp_path / "split")
    data = Dataset.load(tmp_path / "split")
    assert len(data.items) <= len(clean.items) + 2
    write_bundle(tmp_path, "ranker", data, impressions=True)
    whole = make_dataset(tmp_path, events, split={"thin": False}, **LABELLED)
    assert len(whole.table) == len(events)
    stored, expected = (
        table.with_columns(item=items["item_id"][table["item"]])
        for table, items in (
            (pl.read_parquet(tmp_path / HISTORIES), data.items),
            (whole.table, whole.items),
        )
    )
    expected = expected.filter(pl.col("item").is_in(data.items["item_id"].implode()))
    assert stored.equals(expected.select(stored.columns))


def test_no_user_owns_a_windows_targets_or_its_zero_gap_ones(tmp_path):
    """Thinning is off, as for a user who stays just under every cap."""
    basket = clicks([END] * 60).with_columns(item_id=pl.format("d{}", pl.int_range(60)))
    events = log(crawl(80, 120, hours=20), basket)
    data = make_dataset(tmp_path, events, split={"thin": False, "test_share": 0.3}, **LABELLED)
    targets = Targets.since(data, data.info.test_start, 10_000)
    is_crawler = (data.table["user_id"][targets.rows] == "crawler").to_numpy()
    assert 0 < np.average(is_crawler, weights=targets.balanced_weights) < 0.07
    rows = data.sample_since(data.info.test_start, 10_000)
    assert (data.table["user_id"][rows] == "crawler").mean() <= 0.025
    assert len(rows) > 0.96 * (data.events.time >= data.info.test_start).sum()


@pytest.mark.parametrize(
    "times", [[IN_1974], [IN_1974, IN_1974 + 9, 5 * IN_1974], [END + YEAR], [IN_1974, END + YEAR]]
)
def test_stray_times_reach_no_model_and_no_check(tmp_path, clean, times):
    events = log(clicks(times, user="u1"))
    data = make_dataset(tmp_path, events, **LABELLED)
    assert data.info == clean.info
    assert data.table.equals(clean.table)
    assert len(data.thinned) == len(times)
    feed, usual = (read(tmp_path, rows).feed for rows in (events, EVENTS))
    of_every_row = {"events", "newest_row", "export"}
    assert feed.model_dump(exclude=of_every_row) == usual.model_dump(exclude=of_every_row)


def test_one_time_in_the_future_still_stops_a_run(tmp_path):
    feed = read(tmp_path, log(clicks([END + YEAR]))).feed
    assert not check_feed(feed, None, int(END) * SECOND, CheckSettings())[0].passed


def test_counts_outlast_a_year_of_silence(clean):
    """The log resumes with more events than could be strays."""
    is_late = pl.col("time") >= clean.table["time"].sort()[-100]
    resumed = clean.table.with_columns(pl.col("time") + is_late * YEAR * SECOND)
    trend, usual = (ItemCounts.of(one).trend for one in (replace(clean, table=resumed), clean))
    assert trend.count_nonzero() == usual.count_nonzero()
    assert np.corrcoef(trend, usual)[0, 1] > 0.9
    assert trend.sum() > usual.sum() / 4


@pytest.mark.parametrize(("n", "hours"), [(300, 1), (2000, 500), (50_000, 1)])
def test_a_crawler_comes_and_goes_and_stops_no_run(tmp_path, n, hours):
    yesterday = EVENTS.filter(pl.col("timestamp") < END - 86_400)
    tomorrow = EVENTS.tail(400).with_columns(pl.col("timestamp") + 86_400)
    logs = yesterday, log(crawl(n, 5, hours)), log(tomorrow)
    before, during, after = (read(tmp_path, rows).feed for rows in logs)
    for feed, champion in ((during, before), (after, during)):
        checks = check_feed(feed, champion, 2 * after.newest, CheckSettings())
        assert [check.passed for check in checks] == [True] * 5


def test_inspect_names_bounded_users_and_stray_times():
    found = chronorec.inspect(log(crawl(2000), clicks([IN_1974], user="u1"))).findings
    texts = {finding.kind: finding.text for finding in found}
    assert "crawler (2,000 events)" in texts["bounded users"]
    assert "1974" in texts["stray times"]
