"""Times are int64 microseconds since 1970, in UTC."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np
import polars as pl

from ..arrays import Ints
from .dates import as_iso

if TYPE_CHECKING:
    from torch import Tensor

_Hours = TypeVar("_Hours", Ints, "Tensor")

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR

# Between 1973 and 2100 a Unix time's size tells its unit, and 20240131 is not mistaken for one.
EARLIEST_SECONDS, LATEST_SECONDS = 10**8, 4_102_444_800

# 202401310930 is a date and a time, and not the milliseconds of a day in 1976.
_COMPACT_MINUTES = 1990 * 10**8, 2100 * 10**8
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCKS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M")


def parse_times(
    values: pl.Series, timezone: str, time_format: str | None = None, day_first: bool | None = None
) -> pl.Series:
    """Microseconds for each value, and null for each that is not a time."""
    if values.dtype.is_temporal() and values.dtype.base_type() in (pl.Date, pl.Datetime):
        return _localize(values, timezone)
    if not time_format and (values.dtype.is_integer() or values.dtype == pl.String):
        unix = _from_unix(values.cast(pl.Int64, strict=False), 0)
        if unix.null_count() == values.null_count():
            return unix
    text = values.cast(pl.String).str.strip_chars()
    if time_format == "%s":
        return (text.cast(pl.Float64, strict=False) * SECOND).round().cast(pl.Int64, strict=False)
    if time_format:
        parsed = text.str.to_datetime(time_format, time_unit="us", strict=False)
        return _localize(parsed, timezone)
    times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    readers: list[Callable[[pl.Series], pl.Series]] = [
        lambda rest: _from_iso(rest, timezone),
        _from_decimal,
        lambda rest: _from_iso(as_iso(rest, day_first), timezone),
    ]
    for read in readers:
        if len(unread := (times.is_null() & text.is_not_null()).arg_true()):
            times = times.scatter(unread, read(text[unread]))
    return times


def _from_decimal(text: pl.Series) -> pl.Series:
    digits = text.str.extract_groups(r"^(\d+)(?:[.,](\d+))?$").struct.unnest()
    fraction = ("0." + digits["2"]).cast(pl.Float64).fill_null(0)
    return _from_unix(digits["1"].cast(pl.Int64, strict=False), fraction)


def _from_unix(whole: pl.Series, fraction: pl.Series | float) -> pl.Series:
    value, part = pl.lit(whole), pl.lit(fraction)
    as_micros = {
        1: value * SECOND + (part * SECOND).round().cast(pl.Int64),
        10**3: value * 1000 + (part * 1000).round().cast(pl.Int64),
        10**6: value,
        10**9: value // 1000,
    }
    least, most = cast(int, whole.min() or 0), cast(int, whole.max() or 0)
    in_each_unit = [
        pl.when(value.is_between(EARLIEST_SECONDS * unit, LATEST_SECONDS * unit)).then(micros)
        for unit, micros in as_micros.items()
        if unit == 1 or (least <= LATEST_SECONDS * unit and most >= EARLIEST_SECONDS * unit)
    ]
    is_date = value.is_between(*_COMPACT_MINUTES)
    return pl.select(pl.when(~is_date).then(pl.coalesce(in_each_unit))).to_series()


def _from_iso(text: pl.Series, timezone: str) -> pl.Series:
    # Without this, 01-02-24 would be read as a day in the year 1.
    text = text.set(~text.str.contains(r"^(19|2\d)\d\d-").fill_null(False), None)
    text = text.str.replace("T", " ", literal=True)
    times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    for pattern in (*_CLOCKS, *(f"{clock}%#z" for clock in _CLOCKS), "%Y-%m-%d"):
        if len(unread := (times.is_null() & text.is_not_null()).arg_true()):
            parsed = text[unread].str.to_datetime(pattern, time_unit="us", strict=False)
            times = times.scatter(unread, _localize(parsed, timezone))
    return times


def _localize(times: pl.Series, timezone: str) -> pl.Series:
    if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
        return times.dt.epoch("us")
    wall = times.cast(pl.Datetime("us"))
    # A wall time that daylight saving skips is read as the clock an hour later.
    exact, an_hour_later = (
        clock.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
        for clock in (wall, wall.dt.offset_by("1h"))
    )
    return exact.fill_null(an_hour_later).dt.epoch("us")


def local_hours(times: Ints, timezone: str) -> Ints:
    """Whole wall-clock hours since 1970 in the zone."""
    if timezone == "UTC":
        return times // HOUR
    instants = pl.Series(times, dtype=pl.Int64).cast(pl.Datetime("us", "UTC"))
    wall = instants.dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    return np.asarray(wall.dt.epoch("us").to_numpy() // HOUR, dtype=np.int64)


def weekday(hours: _Hours) -> _Hours:
    """Monday is 0. The first day of 1970 was a Thursday."""
    return (hours // 24 + 3) % 7


def now_micros() -> int:
    return to_micros(datetime.now(UTC))


def describe_duration(seconds: float) -> str:
    """Such as "3.2 hours"."""
    units = (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60))
    name, size = next((unit for unit in units if seconds >= 1.5 * unit[1]), ("seconds", 1))
    return f"{round(seconds / size, 1):g} {name}"


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def to_iso(micros: int) -> str:
    return (_EPOCH + timedelta(microseconds=int(micros))).isoformat().replace("+00:00", "Z")
