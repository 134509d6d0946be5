"""The one request shape, for files, the Python API and MLflow."""

import re
from collections.abc import Mapping
from datetime import datetime
from numbers import Integral
from typing import Annotated, Any, Literal, NotRequired
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
)
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12

from ..data.ids import PLACEHOLDERS, WHOLE_NUMBER
from ..data.reading.limits import MAX_ID_BYTES
from ..data.times import LATEST_SECONDS, SECOND, to_micros
from ..errors import ChronoRecError, describe_invalid

DEFAULT_K = 10
MAX_K = 1000
MAX_CANDIDATES = 10_000
MAX_BASKET = 1000
MAX_HISTORY = 10_000

_whole_number = re.compile(WHOLE_NUMBER)


def _spelled_as_in_the_log(text: str) -> str:
    text = text.strip()
    return _whole_number.sub(r"\1", text) if text.endswith("0") else text


def parse_id(value: object) -> str:
    if not isinstance(value, str | Integral) or isinstance(value, bool):
        raise ValueError("an id is a string or an integer")
    text = _spelled_as_in_the_log(str(value))
    if len(text.encode()) > MAX_ID_BYTES or "\0" in text:
        raise ValueError(f"an id has at most {MAX_ID_BYTES:,} bytes, and no NUL")
    return text


def _unless_placeholder(user_id: str | None) -> str | None:
    return None if user_id in PLACEHOLDERS else user_id


def _category(value: object) -> object:
    if isinstance(value, bool | str) and str(value).lower() in ("true", "false"):
        return str(value).lower()
    return _spelled_as_in_the_log(str(value)) if isinstance(value, str | int | float) else value


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _time(value: object) -> float | datetime:
    if isinstance(value, str):
        try:
            is_number = re.fullmatch(r"\d{9,}(\.\d+)?", value)
            value = float(value) if is_number else datetime.fromisoformat(value)
        except ValueError:
            raise ValueError(f"{str(value)[:40]!r} is neither Unix seconds nor ISO 8601") from None
    if isinstance(value, datetime):
        if not 1970 <= value.year <= 2100:
            raise ValueError(f"{value} is not between 1970 and 2100")
        return value
    if not isinstance(value, float | Integral) or isinstance(value, bool):
        raise ValueError("a time is Unix seconds or ISO 8601")
    if not 0 <= float(value) <= LATEST_SECONDS:
        raise ValueError(f"{value} is not in Unix seconds. Is it in milliseconds?")
    return float(value)


def in_micros(moment: float | datetime, timezone: str) -> int:
    """A time without an offset is in `timezone`."""
    if isinstance(moment, float):
        return round(moment * SECOND)
    return to_micros(moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone)))


Id = Annotated[str, PlainValidator(parse_id, json_schema_input_type=str | int)]
Ids = Annotated[
    list[Id], Field(max_length=MAX_CANDIDATES), AfterValidator(lambda ids: list(dict.fromkeys(ids)))
]
Category = Annotated[str, BeforeValidator(_category, json_schema_input_type=str | float | bool)]
Time = Annotated[float | datetime, PlainValidator(_time, json_schema_input_type=float | str)]


class HistoryEvent(BaseModel):
    model_config = ConfigDict(extra="forbid")

    item_id: Id
    time: Time
    label: Annotated[int, Field(ge=0, le=1)] = 1
    context: dict[str, Category | None] | None = None


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: int | str | None = None
    user_id: Annotated[Id | None, AfterValidator(_unless_placeholder)] = None
    time: Time | None = None
    k: Annotated[int, Field(ge=1, le=MAX_K)] | None = None
    history: Annotated[list[HistoryEvent], Field(max_length=MAX_HISTORY)] | None = None
    candidates: Annotated[Ids, Field(min_length=1)] | None = None
    basket: Annotated[Ids, Field(max_length=MAX_BASKET)] | None = None
    exclude: Ids | None = None
    exclude_seen: bool | None = None
    where: dict[str, Annotated[list[Category], BeforeValidator(_as_list)]] | None = None
    context: dict[str, Category | None] | None = None
    rerank: bool | None = None

    @property
    def has_filters(self) -> bool:
        return bool(
            self.candidates or self.basket or self.exclude or self.exclude_seen or self.where
        )


class ScoredItem(TypedDict):
    item_id: str
    score: float


class Answer(TypedDict):
    id: int | str | None
    items: list[ScoredItem]
    model_version: int | None
    ranker_version: NotRequired[int | None]
    experiments: NotRequired[dict[str, str]]
    fallback: NotRequired[Literal["trending", "no_history"]]
    unknown_items: NotRequired[list[str]]


RequestLike = Request | Mapping[str, Any] | str | bytes
"""A request, its fields, or its JSON."""


def parse_request(given: RequestLike, where: str, *, needs_candidates: bool) -> Request:
    """`where` names the request in an error message."""
    try:
        if isinstance(given, str | bytes):
            request = Request.model_validate_json(given)
        else:
            request = Request.model_validate(given)
    except ValidationError as error:
        raise ChronoRecError(f"{where}: {describe_invalid(error)}") from None
    if needs_candidates and request.candidates is None:
        raise ChronoRecError(f"{where}: candidates is missing. List the items to rank in it.")
    return request
