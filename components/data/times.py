"""Times are int64 microseconds since 1970, in UTC."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from ..arrays import Ints

if TYPE_CHECKING:
    from torch import Tensor

_Hours = TypeVar("_Hours", Ints, "Tensor")

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR

# Between 1973 and 2100 a Unix time's size tells its unit, and 20240131 is not mistaken for one.
EARLIEST_SECONDS, LATEST_SECONDS = 10**8, 4_102_444_800

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCKS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M")


def parse_times(values: pl.Series, timezone: str, time_format: str | None = None) -> pl.Series:
    """Microseconds for each value, and null for each that is not a time."""
    if values.dtype.is_temporal() and values.dtype.base_type() in (pl.Date, pl.Datetime):
        return _localize(values, timezone)
    if values.dtype.is_integer() and not time_format:
        return _from_unix(values.cast(pl.Int64, strict=False), 0)
    text = values.cast(pl.String).str.strip_chars()
    if time_format == "%s":
        return (text.cast(pl.Float64, strict=False) * SECOND).round().cast(pl.Int64, strict=False)
    if time_format:
        parsed = text.str.to_datetime(time_format, time_unit="us", strict=False)
        return _localize(parsed, timezone)
    digits = text.str.extract_groups(r"^(\d+)(\.\d+)?$").struct.unnest()
    unix = _from_unix(
        digits["1"].cast(pl.Int64, strict=False), digits["2"].cast(pl.Float64).fill_null(0)
    )
    if unix.null_count() == text.null_count():
        return unix
    return unix.fill_null(_from_iso(text, timezone))


def _from_unix(whole: pl.Series, fraction: pl.Series | float) -> pl.Series:
    value, part = pl.lit(whole), pl.lit(fraction)
    as_micros = {
        1: value * SECOND + (part * SECOND).round().cast(pl.Int64),
        10**3: value * 1000 + (part * 1000).round().cast(pl.Int64),
        10**6: value,
        10**9: value // 1000,
    }
    in_each_unit = [
        pl.when(value.is_between(EARLIEST_SECONDS * unit, LATEST_SECONDS * unit)).then(micros)
        for unit, micros in as_micros.items()
    ]
    return pl.select(pl.coalesce(in_each_unit)).to_series()


def _from_iso(text: pl.Series, timezone: str) -> pl.Series:
    plain = (
        text.str.replace(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(T|\b)", "${1}-${2}-${3} ")
        .str.replace(r"\s*(Z|UTC)$", "+00:00")
        .str.strip_chars()
    )
    # Without this, 01-02-24 would be read as a day in the year 1.
    plain = plain.set(~plain.str.contains(r"^\d{4}-").fill_null(False), None)
    readings = [
        _localize(plain.str.to_datetime(pattern, time_unit="us", strict=False), timezone)
        for pattern in (*_CLOCKS, *(f"{clock}%#z" for clock in _CLOCKS), "%Y-%m-%d")
    ]
    return pl.select(pl.coalesce(readings)).to_series()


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
