"""What goes wrong when nothing happens: a feed that has stopped, and a champion that grows old."""

from ..check import Check
from ..data.feed import Feed
from ..data.times import DAY, HOUR, SECOND, describe_duration
from .settings import CheckSettings

_LEAST_COLLECTED = 0.5


class HealthCheck(Check):
    """One that has not passed is an alarm: a person must act, and the detail says how."""

    event: str = "alarm"
    """What the webhook calls it."""
    affects_serving: bool = False


def feed_is_current(
    feed: Feed, now: int, settings: CheckSettings, *, exports_recur: bool = False
) -> HealthCheck:
    """The longest recent gap is allowed for, so a shop's closed days raise nothing.

    An export that only seeded the log may end, if the service has taken over its traffic.
    """
    source, export = "event", feed.export
    silence, usual = now - feed.newest, feed.longest_gap
    patience, fix = settings.overdue_hours * HOUR, ". Check the export and the schedule"
    if export and export.collected_since and settings.expect_exports:
        expected = export.rows_a_day * (feed.newest - export.newest) / DAY
        matters = exports_recur or export.collected_since < _LEAST_COLLECTED * expected
        if matters and now - export.newest > export.longest_gap + patience:
            source, silence, usual = "exported event", now - export.newest, export.longest_gap
            fix += ". If events now come only by /events, set checks.expect_exports to false"
    passed = silence <= usual + patience
    detail = f"the newest {source} that a run has read is {describe_duration(silence / SECOND)} old"
    return HealthCheck(name="overdue feed", passed=passed, detail=detail + fix * (not passed))


def champion_is_fresh(
    model: str, trained_through: int, now: int, settings: CheckSettings
) -> HealthCheck:
    age = now - trained_through
    passed = age <= settings.champion_days * DAY
    detail = f"the champion {model} knows no event of the last {describe_duration(age / SECOND)}"
    fix = ". `chronorec history` shows why none has replaced it" * (not passed)
    return HealthCheck(name=f"old {model}", passed=passed, detail=detail + fix)
