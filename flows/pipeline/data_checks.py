"""Stopping a run whose feed is broken, unless a person has accepted that data."""

import polars as pl

from ...components.answering.bundle import HISTORIES
from ...components.check import Check
from ...components.data.thinning import Thinning
from ...components.data.times import now_micros
from ...components.errors import ChronoRecError
from ...components.kinds import KINDS
from ...components.monitoring.checks import check_feed
from ...components.monitoring.drift import Drift, measure_drift
from ...components.monitoring.settings import CheckSettings
from ...components.runtime.files import digest
from ...registry.bundles import local_bundle
from ...registry.records import Version
from ..workspace.folder import Workspace


class BrokenFeedError(ChronoRecError):
    def __init__(self, message: str, checks: list[Check] | None = None) -> None:
        super().__init__(message)
        self.checks = checks or []


def check_data(
    workspace: Workspace, settings: CheckSettings, accept: str | None
) -> tuple[list[Check], Drift | None]:
    """Of what `ingest` has just read. `accept` is the reason for training on it regardless."""
    ledger, feed = workspace.ledger, workspace.feed()
    assert feed is not None
    champions = [one for one in map(ledger.champion, KINDS) if one]
    known = max(
        filter(None, (c.trial.feed for c in champions)), key=lambda f: f.newest, default=None
    )
    checks = check_feed(feed, known, now_micros(), settings)
    if known and not all(check.passed for check in checks):
        excused = max(_excused_rows(workspace, one) for one in champions if one.trial.feed == known)
        checks = check_feed(feed, known, now_micros(), settings, excused)
    key, failed = digest(feed.model_dump()), [check for check in checks if not check.passed]
    if failed and all(note.details["feed"] != key for note in ledger.notes.newest("data accepted")):
        found = "; ".join(check.detail for check in failed)
        if accept is None:
            raise BrokenFeedError(
                f"The feed looks broken, so nothing was trained: {found}. If the data is right, "
                "run `chronorec run --accept-data REASON`.",
                checks,
            )
        ledger.notes.add("data accepted", f"{accept} (although {found})", feed=key)
    return checks, measure_drift(feed, known) if known and known != feed else None


def _excused_rows(workspace: Workspace, champion: Version) -> int:
    """Those of its data that were forgotten since, or that today's count would leave out."""
    trial, ledger = champion.trial, workspace.ledger
    notes = ledger.notes.newest("forget")
    rows: int = sum(note.details.get("rows", {}).get(trial.data_hash, 0) for note in notes)
    if trial.feed and trial.feed.bounded_events is None:
        # Release 0.3 counted crawlers' rows too, and its stored histories show how many.
        file = local_bundle(workspace.root, ledger, champion) / HISTORIES
        if file.exists() and len(stored := pl.read_parquet(file, glob=False)):
            events = stored.select("user_id", "time", "label", item_id="item").sort("time")
            rows += int(Thinning(events).over_cap().sum())
    return rows
