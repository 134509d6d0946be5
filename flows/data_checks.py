"""Stopping a run whose feed is broken, unless a person has accepted that data."""

from ..components.check import Check
from ..components.data.times import now_micros
from ..components.errors import ChronoRecError
from ..components.files import digest
from ..components.kinds import KINDS
from ..components.monitoring.checks import check_feed
from ..components.monitoring.drift import Drift, measure_drift
from ..components.monitoring.settings import CheckSettings
from .workspace import Workspace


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
    champions = filter(None, map(ledger.champion, KINDS))
    known = max(
        filter(None, (c.trial.feed for c in champions)), key=lambda f: f.newest, default=None
    )
    checks = check_feed(feed, known, now_micros(), settings)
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
