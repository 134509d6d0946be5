"""Calendar tags: weekend, season and holiday (ChronoID, section 10.3)."""

from datetime import date

import numpy as np

from ..arrays import Floats, Ints
from ..data.times import weekday
from ..errors import ChronoRecError

TAG_COMBINATIONS = 16


def holiday_days(country: str) -> Ints:
    """Public holidays as days since 1970. A codebook stores them, so that its IDs never shift."""
    import holidays

    try:
        days = holidays.country_holidays(country, years=range(1970, 2101))
    except NotImplementedError:
        raise ChronoRecError(f"calendar: {country!r} is not a country code such as US.") from None
    return np.array(sorted((day - date(1970, 1, 1)).days for day in days), dtype=np.int64)


def calendar_tags(hours: Ints, holidays: Ints) -> Ints:
    """One number for each wall-clock hour's weekend flag, holiday flag and season."""
    days = hours // 24
    month = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
    season = (month + 1) % 12 // 3  # December to February is 0
    tags: Ints = season * 4 + np.isin(days, holidays) * 2 + (weekday(hours) >= 5)
    return tags


def tag_vectors(tags: Ints) -> Floats:
    """[tags, 6]: weekend, holiday, and one flag for each season."""
    return np.column_stack([tags % 2, tags // 2 % 2, np.eye(4)[tags // 4]])
