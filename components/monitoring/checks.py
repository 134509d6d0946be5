"""Checks that stop a run on a broken feed."""

import math

from ..check import Check
from ..data.feed import Day, Feed
from ..data.times import HOUR, to_iso
from .settings import CheckSettings

_MIN_ROWS = 50
_STANDARD_ERRORS = 4


def check_feed(
    feed: Feed, champion: Feed | None, now: int, settings: CheckSettings, excused: int = 0
) -> list[Check]:
    """Only the first check needs no champion's data to compare with.

    What the champion's data showed too has been accepted, and is the feed's new normal.
    `excused` is how many of the champion's rows need not be there now.
    """
    newest = feed.newest_row or feed.newest
    accepted = (champion.newest_row or champion.newest) if champion else 0
    future = Check(
        name="times in the future",
        passed=newest <= max(now + int(settings.future_hours * HOUR), accepted),
        detail=f"the newest event is at {to_iso(newest)}, and it is now {to_iso(now)}",
    )
    if champion is None:
        return [future]
    rows, before = (one.bounded_events or one.events for one in (feed, champion))
    expected = max(0, before - excused)
    size = Check(
        name="log size",
        passed=rows >= settings.min_log_size * expected,
        detail=f"the log has {rows:,} rows, and the champion's had {expected:,}",
    )
    checks = [future, size, *_catalog(feed.withdrawn, champion.withdrawn, settings)]
    if feed.newest <= champion.newest:
        return checks
    for measure in (_volume, _click_rate, _missing_users):
        found, earlier = measure(feed, settings), measure(champion, settings)
        checks.append(found.model_copy(update={"passed": found.passed or not earlier.passed}))
    return checks


def _catalog(share: float | None, before: float | None, settings: CheckSettings) -> list[Check]:
    if not share:
        return []
    before = before or 0  # a champion of 0.3.0 or earlier could recommend every item
    # Where most past items are gone already, the share has no room to jump.
    is_mostly_lost = 1 - share < (1 - before) / 2 and settings.unlisted_jump < 1
    return [
        Check(
            name="catalogue",
            passed=share <= before + settings.unlisted_jump and not is_mostly_lost,
            detail=f"{share:.0%} of events are on items outside the catalogue, which cannot be "
            f"recommended unless data.recommend_unlisted is true, and {before:.0%} of the "
            "champion's were",
        )
    ]


def _volume(feed: Feed, settings: CheckSettings) -> Check:
    rows, usual = feed.days[0].rows, feed.usual_rows
    return Check(
        name="volume",
        passed=usual < _MIN_ROWS or rows >= settings.min_volume * usual,
        detail=f"the newest day has {rows:,} rows, where {usual:,.0f} are usual",
    )


def _click_rate(feed: Feed, settings: CheckSettings) -> Check:
    newest, *earlier = feed.days
    shown, clicks = newest.rows - newest.no_user, newest.clicks
    all_shown = sum(day.rows - day.no_user for day in earlier)
    all_clicks = sum(day.clicks for day in earlier)
    rate, usual = (clicks + 0.5) / (shown + 1), (all_clicks + 0.5) / (all_shown + 1)
    jump = abs(math.log(rate / (1 - rate) * (1 - usual) / usual))
    error = math.sqrt(usual * (1 - usual) / max(1, shown))
    unlabelled = all_clicks == all_shown
    return Check(
        name="click rate",
        passed=unlabelled
        or min(shown, all_shown) < _MIN_ROWS
        or jump <= math.log(settings.click_odds_jump)
        or abs(rate - usual) <= _STANDARD_ERRORS * error,
        detail=f"the newest day's click rate is {clicks / max(1, shown):.1%}, "
        f"where {all_clicks / max(1, all_shown):.1%} is usual",
    )


def _missing_users(feed: Feed, settings: CheckSettings) -> Check:
    def share(day: Day) -> float:
        return day.no_user / day.rows

    newest, *earlier = feed.days
    worst = max((share(day) for day in earlier if day.rows), default=1.0)
    return Check(
        name="missing users",
        passed=newest.rows < _MIN_ROWS or share(newest) <= worst + settings.missing_users_jump,
        detail=f"{share(newest):.0%} of the newest day's rows have no user, "
        f"and at most {worst:.0%} of an earlier day's had none",
    )
