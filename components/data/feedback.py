"""Turning the events that the service collected into rows of the log."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .ids import PLACEHOLDERS
from .times import HOUR, SECOND

EventType = Literal["impression", "click", "revenue"]
CLICK_WITHIN = HOUR
SAME_EVENT_WITHIN = 60 * SECOND
"""Two clocks that are both right may stamp one event this far apart."""
_STEP = {"impression": 0, "click": 1, "revenue": 2}


class Feedback(NamedTuple):
    user_id: str
    item_id: str
    time: int
    type: EventType
    context: Mapping[str, str | None] | None


@dataclass(slots=True)
class Row:
    user_id: str
    item_id: str
    time: int
    label: int
    context: Mapping[str, str | None] | None
    last_time: int
    """Of its click or purchase, if it has one."""
    clicked: bool = False
    bought: bool = False


def to_rows(events: Iterable[Feedback], labelled: bool) -> list[Row]:
    """Oldest first. An impression, its click and its purchase make one row.

    A log without labels takes no impressions. Earlier releases stored placeholder ids.
    """
    rows: list[Row] = []
    shown: dict[tuple[str, str], Row] = {}
    chosen: dict[tuple[str, str], Row] = {}
    for user, item, time, kind, context in sorted(events, key=lambda e: (e.time, _STEP[e.type])):
        if user in PLACEHOLDERS or item in PLACEHOLDERS:
            continue
        key = user, item
        if kind == "impression":
            if labelled:
                rows.append(Row(user, item, time, 0, context, time))
                shown[key] = rows[-1]
            continue
        row = _continued(kind, time, chosen.get(key), shown.get(key))
        if row is None:
            rows.append(row := Row(user, item, time, 1, context, time))
        row.label, row.last_time, chosen[key] = 1, time, row
        row.clicked, row.bought = row.clicked or kind == "click", row.bought or kind == "revenue"
    return rows


def _continued(kind: EventType, time: int, chosen: Row | None, shown: Row | None) -> Row | None:
    """The row that a click or a purchase belongs to, of the item's last positive and impression."""
    if chosen and not (chosen.bought if kind == "revenue" else chosen.clicked):
        # A shop's server may stamp a purchase just before the browser stamps its click.
        within = CLICK_WITHIN if kind == "revenue" else SAME_EVENT_WITHIN
        if time - chosen.last_time <= within:
            return chosen
    if shown and time - shown.time <= CLICK_WITHIN and not (kind == "revenue" and shown.bought):
        return shown
    return None
