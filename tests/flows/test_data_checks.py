"""The log's size against a champion's, when rows have left it for a good reason."""

from types import SimpleNamespace

import polars as pl
import pytest
from chronorec.components.answering.bundle import HISTORIES
from chronorec.components.data.feed import Feed
from chronorec.components.data.times import HOUR
from chronorec.components.monitoring.settings import CheckSettings
from chronorec.flows.pipeline.data_checks import BrokenFeedError, check_data
from chronorec.flows.workspace.folder import Workspace

ROWS = pl.int_range(1000, eager=True)
LOG = pl.DataFrame({"user_id": (ROWS % 100).cast(str), "item_id": "a", "time": ROWS * HOUR})
LOG = LOG.with_columns(label=1, item=0)


@pytest.fixture
def shop(tmp_path):
    """As much of a workspace as the checks read."""
    notes = Workspace(tmp_path).ledger.notes
    trial = SimpleNamespace(feed=Feed.of(LOG, "UTC"), data_hash="old")
    champion = SimpleNamespace(trial=trial, location="model/artifacts/bundle")
    (tmp_path / champion.location).mkdir(parents=True)
    ledger = SimpleNamespace(champion=lambda _: champion, notes=notes)

    def check(log):
        feed = Feed.of(log, "UTC")
        workspace = SimpleNamespace(root=tmp_path, ledger=ledger, feed=lambda: feed)
        check_data(workspace, CheckSettings(), None)

    histories = tmp_path / champion.location / HISTORIES
    return SimpleNamespace(check=check, notes=notes, trial=trial, histories=histories)


def test_forgotten_rows_are_no_shrinking_log(shop):
    for details in ({}, {"rows": {"other": 900}}, {"rows": {"old": 300}}, {"rows": {"old": 300}}):
        with pytest.raises(BrokenFeedError, match="the log has 300 rows"):
            shop.check(LOG.tail(300))
        shop.notes.add("forget", "1 user forgotten", **details)
    shop.check(LOG.tail(300))


def test_a_crawler_that_an_earlier_release_counted_is_not_missed(shop):
    crawled = pl.concat([LOG, *[LOG.with_columns(user_id=pl.lit("crawler"))] * 5])
    shop.trial.feed = Feed.of(crawled, "UTC").model_copy(update={"bounded_events": None})
    crawled.drop("item_id").write_parquet(shop.histories)
    shop.check(LOG)
    with pytest.raises(BrokenFeedError, match="the champion's had 1,000"):
        shop.check(LOG.tail(300))
