"""What `POST /events` takes."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ...components.answering.request import Category, Id, Time, in_micros
from ...components.data.feedback import EventType
from ...components.data.ids import PLACEHOLDERS
from ...components.data.times import EARLIEST_SECONDS, SECOND, now_micros
from ...components.errors import ChronoRecError, describe_invalid

MAX_EVENTS, MAX_TEXT, MAX_CONTEXT = 1000, 256, 32
_CLOCK_SKEW = 300 * SECOND


def _storable(text: str) -> str:
    if len(text) > MAX_TEXT or "\0" in text:
        raise ValueError(f"it must have at most {MAX_TEXT} characters, and no NUL")
    return text


def _present(text: str) -> str:
    if text in PLACEHOLDERS:
        raise ValueError(f"{text!r} stands for a missing id")
    return text


_Text = Annotated[Category, AfterValidator(_storable)]


class Event(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    event_id: Annotated[Id, AfterValidator(_present)]
    """An event whose id is already stored is ignored, so it is safe to send again."""
    type: EventType
    user_id: Id
    item_id: Id
    """An event whose user or item is a placeholder, such as `undefined`, is ignored."""
    time: Time | None = None
    """Unix seconds or ISO 8601. Defaults to now."""
    revenue: float = Field(default=0, ge=0, le=1e12)
    context: Annotated[dict[_Text, _Text | None], Field(max_length=MAX_CONTEXT)] | None = None

    @model_validator(mode="after")
    def _has_its_amount(self) -> Self:
        if self.type == "revenue" and "revenue" not in self.model_fields_set:
            raise ValueError("an event of type revenue needs its amount in revenue")
        return self


class Stored(BaseModel):
    stored: int
    ignored: int
    """Repeated event ids, events with a placeholder id, and the events of forgotten users."""


Events = TypeAdapter[Event | list[Event]](
    Annotated[
        Annotated[Event, Tag("event")]
        | Annotated[list[Event], Field(max_length=MAX_EVENTS), Tag("events")],
        Discriminator(lambda given: "events" if isinstance(given, list) else "event"),
    ]
)


def parse_events(body: bytes, timezone: str) -> tuple[list[dict[str, Any]], int]:
    """Rows of the feedback store, and how many events were left out for a placeholder id.

    One bad event refuses them all.
    """
    try:
        parsed = Events.validate_json(body)
    except ValidationError as error:
        raise ChronoRecError(describe_invalid(error)) from None
    events = parsed if isinstance(parsed, list) else [parsed]
    kept = [event for event in events if PLACEHOLDERS.isdisjoint((event.user_id, event.item_id))]
    if events and not kept:
        field = "user_id" if events[0].user_id in PLACEHOLDERS else "item_id"
        raise ChronoRecError(
            f"No event has both a user and an item. In event {events[0].event_id!r}, the {field} "
            f"{getattr(events[0], field)!r} stands for a missing id."
        )
    now, rows = now_micros(), []
    for event in kept:
        time = now if event.time is None else in_micros(event.time, timezone)
        if not EARLIEST_SECONDS * SECOND <= time <= now + _CLOCK_SKEW:
            raise ChronoRecError(
                f"The time of event {event.event_id!r} is in the future, or before 1973."
            )
        # A client's clock may run a little ahead, and its next request should still see the event.
        rows.append(event.model_dump() | {"time": min(time, now), "received": now})
    return rows, len(events) - len(kept)
