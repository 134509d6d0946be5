"""Turning the impressions and clicks that the service collected into rows of the log."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .times import HOUR, SECOND

EventType = Literal["impression", "click", "revenue"]
CLICK_WITHIN = HOUR
SAME_EVENT_WITHIN = 60 * SECOND
"""An export and the service stamp one event by different clocks."""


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
    """Of its click, if it has one."""


def to_rows(events: Iterable[Feedback], labelled: bool) -> list[Row]:
    """A click labels the impression before it. A log without labels takes only the clicks."""
    rows: list[Row] = []
    shown: dict[tuple[str, str], Row] = {}
    for user, item, time, kind, context in sorted(
        events, key=lambda e: (e.time, e.type == "click")
    ):
        impression = shown.get((user, item))
        if kind == "impression" and labelled:
            rows.append(Row(user, item, time, 0, context, time))
            shown[user, item] = rows[-1]
        elif kind == "click" and impression and time - impression.time <= CLICK_WITHIN:
            impression.label, impression.last_time = 1, time
        elif kind == "click":
            rows.append(Row(user, item, time, 1, context, time))
    return rows


def reconcile(
    rows: Iterable[tuple[Hashable, Row]], logged: Iterable[tuple[Hashable, int, int]]
) -> tuple[list[Row], list[int]]:
    """The rows that the log lacks, and the places in it of impressions whose click it lacks.

    Both come with a key that stands for the user and item. `logged` also has a time and a label.
    """
    by_key = defaultdict(list)
    for place, (key, time, label) in enumerate(logged):
        by_key[key].append((time, label, place))
    new, clicked = [], []
    for key, row in rows:
        earliest, latest = row.time - SAME_EVENT_WITHIN, row.last_time + SAME_EVENT_WITHIN
        same = [event for event in by_key.get(key, ()) if earliest <= event[0] <= latest]
        if not same:
            new.append(row)
        elif row.label and not any(label for _, label, _ in same):
            clicked.append(min(same, key=lambda event: abs(event[0] - row.time))[2])
    return new, clicked
