"""Rewriting the dates that people and spreadsheets write as ISO 8601."""

import polars as pl

_NUMERIC = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b"
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
_CLOCK = r"(?i)^(.+?)(?:(?:,? +|T| at )(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)? ?([ap]m)? ?(.*))?$"
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)?(Z?))?$"
# Two-digit years come first, since %Y would take 24 for the year 24.
_WITH_MONTH_NAME = ("%d %B %y", "%d %B %Y", "%B %d %Y", "%Y %B %d")


def is_swappable(text: pl.Series) -> pl.Series:
    """Whether each date starts with two numbers, of which either could be the day."""
    return text.str.replace(_WEEKDAY, "").str.contains(_NUMERIC).fill_null(False)


def days_come_first(text: pl.Series) -> bool | None:
    """As these dates show, if they do."""
    dates = text.str.replace(_WEEKDAY, "").str.extract_groups(_NUMERIC).struct.unnest().drop_nulls()
    first, second = (bool((dates[place].cast(pl.Int8) > 12).any()) for place in "12")
    # 24-02-01 could also start with its year.
    if first == second or (first and (dates["3"].str.len_bytes() == 2).any()):
        return None
    return first


def as_iso(text: pl.Series, day_first: bool | None) -> pl.Series:
    """Null where the date is not understood. An offset after the clock is passed on."""
    text = text.str.replace_all(r"\s+", " ").str.replace(_WEEKDAY, "")
    compact = text.str.replace(_COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}${7}")
    text = compact.str.replace(r" ::$|:$", "").str.replace(r":Z$", "Z")
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    date, hour, minute, seconds, half, zone = (pl.col(name) for name in "123456")
    hour, half = hour.cast(pl.Int8), half.str.to_lowercase()
    on_a_24_hour_clock = (
        pl.when(half.is_null())
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "pm").cast(pl.Int8))
    )
    clock = pl.concat_str(
        pl.lit(" "),
        on_a_24_hour_clock,
        pl.lit(":"),
        minute,
        seconds.str.replace(",", ".").fill_null(""),
        zone.str.replace(r"^(GMT|UTC)$", "Z").str.replace(r"^(GMT|UTC)", ""),
    )
    day = _dates(date, day_first).dt.strftime("%Y-%m-%d")
    return parts.select(day + pl.when(hour.is_null()).then(pl.lit("")).otherwise(clock)).to_series()


def _dates(date: pl.Expr, day_first: bool | None) -> pl.Expr:
    words = (
        date.str.replace(r"(?i)(\d)(st|nd|rd|th)\b", "${1}")
        .str.replace(r"(?i)\bsept\b", "sep")
        .str.replace_all(r"[-/., ]+", " ")
    )
    patterns = list(_WITH_MONTH_NAME)
    if day_first is not None:
        order = "%d %m" if day_first else "%m %d"
        patterns += [f"{order} %y", f"{order} %Y"]
    year_first = pl.when(words.str.contains(r"^\d{4} ")).then(words)
    readings = [
        year_first.str.to_date("%Y %m %d", strict=False),
        *(words.str.to_date(pattern, strict=False) for pattern in patterns),
    ]
    return pl.coalesce(pl.when(day.dt.year() >= 1900).then(day) for day in readings)
