"""What goes wrong when nothing happens: a feed that has stopped, and a champion that grows old."""

from ..check import Check
from ..data.feed import Feed
from ..data.times import DAY, HOUR, SECOND, describe_duration
from .settings import CheckSettings


def feed_is_current(feed: Feed, now: int, settings: CheckSettings) -> Check:
    """The longest recent gap is allowed for, so a shop's closed days raise nothing."""
    silence = now - feed.newest
    return Check(
        name="overdue feed",
        passed=silence <= feed.longest_gap + settings.overdue_hours * HOUR,
        detail=f"the newest event is {describe_duration(silence / SECOND)} old",
    )


def champion_is_fresh(model: str, trained_through: int, now: int, settings: CheckSettings) -> Check:
    age = now - trained_through
    return Check(
        name=f"old {model}",
        passed=age <= settings.champion_days * DAY,
        detail=f"the champion {model} knows no event of the last {describe_duration(age / SECOND)}",
    )
