"""How the newest week differs from that of the champion's data. It stops nothing."""

import numpy as np
from pydantic import BaseModel

from ..data.feed import Feed


class Drift(BaseModel):
    volume: float
    """Rows a day, over the champion's."""
    click_rate: tuple[float, float]
    """The champion's, and the newest."""
    hours_moved: float
    """The share of events that would have to move to another hour of the day to match."""
    top_items_moved: float
    """The same, among the 50 commonest items."""

    def __str__(self) -> str:
        before, after = self.click_rate
        clicks = f"click rate {before:.1%} to {after:.1%}, " * (min(before, after) < 1)
        return (
            f"volume {self.volume - 1:+.0%}, {clicks}{self.hours_moved:.0%} moved between hours, "
            f"{self.top_items_moved:.0%} between top items"
        )


def measure_drift(feed: Feed, champion: Feed) -> Drift:
    items = sorted(feed.top_items | champion.top_items)
    shares = ([one.top_items.get(item, 0) for item in items] for one in (champion, feed))
    return Drift(
        volume=_rows_a_day(feed) / _rows_a_day(champion),
        click_rate=(_click_rate(champion), _click_rate(feed)),
        hours_moved=_moved(champion.hours, feed.hours),
        top_items_moved=_moved(*shares),
    )


def _rows_a_day(feed: Feed) -> float:
    return float(np.mean([day.rows for day in feed.days[:7]]))


def _click_rate(feed: Feed) -> float:
    week = feed.days[:7]
    return sum(day.clicks for day in week) / max(1, sum(day.rows - day.no_user for day in week))


def _moved(before: list[int] | list[float], after: list[int] | list[float]) -> float:
    return float(np.abs(np.divide(before, sum(before)) - np.divide(after, sum(after))).sum() / 2)
