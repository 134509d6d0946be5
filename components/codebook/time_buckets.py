"""The time that an ID carries (ChronoID, section 3.1).

Times fall into buckets, here called moments, and a moment's representative time is what gets
encoded. An item therefore has one ID for each moment, the same in training and in serving.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats, Ints
from ..data.times import SECOND
from .calendar import TAG_COMBINATIONS, calendar_tags, holiday_days, tag_vectors
from .settings import CodebookSettings
from .time_codes import FIRST_EVENT

_RANDOM_TIMES = 32
_LOG_STRETCH = 10


class When(NamedTuple):
    """Events or requests, as arrays of any one shape."""

    gap_code: Ints
    time: Ints
    hour: Ints
    previous_item: Ints


def sinusoid(values: Floats, width: int) -> Floats:
    """Eq. 3, in float64: float32 holds a Unix time only to two minutes."""
    angles = values.astype(np.float64)[:, None] / 10_000 ** (np.arange(0, width, 2) / width)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(values), width)


@dataclass(frozen=True)
class TimeBuckets:
    settings: CodebookSettings
    seconds: Floats
    """The representative time of each gap code or random bucket."""
    grid: Ints
    """Where the buckets of absolute time start, and their width."""
    holidays: Ints

    @classmethod
    def fit(
        cls, settings: CodebookSettings, clicks: When, gaps: Ints, n_gap_codes: int, seed: int
    ) -> Self:
        first, span = int(clicks.time.min()), int(np.ptp(clicks.time))
        if settings.time == "random":
            times = first + np.random.default_rng(seed).random(_RANDOM_TIMES) * span
        else:
            # The paper gives a first event its absolute time as its gap.
            gaps = np.where(clicks.gap_code == FIRST_EVENT, clicks.time, gaps)
            times = np.zeros(n_gap_codes)
            for code in np.unique(clicks.gap_code):
                times[code] = np.median(gaps[clicks.gap_code == code])
        grid = np.array([first, span // settings.absolute_buckets + 1])
        holidays = holiday_days(settings.calendar) if settings.calendar else np.zeros(0, np.int64)
        return cls(settings, times / SECOND, grid, holidays)

    def of(self, when: When) -> Ints:
        """Each one's moment."""
        match self.settings.time:
            case "relative":
                bucket = when.gap_code
            case "absolute":
                bucket = (when.time - self.grid[0]) // self.grid[1]
            case "random":
                # With the previous item mixed in, equal buckets do not betray equal times.
                mixed = (when.time // SECOND + when.previous_item * 7919) * 2_654_435_761
                bucket = (mixed >> 16) % _RANDOM_TIMES
            case _:
                bucket = np.zeros_like(when.time)
        tags = calendar_tags(when.hour, self.holidays) if self.settings.calendar else 0
        return bucket * TAG_COMBINATIONS + tags

    def vectors(self, moments: Ints) -> Floats:
        """[moments, width]"""
        settings = self.settings
        bucket, tags = np.divmod(moments, TAG_COMBINATIONS)
        if settings.time == "absolute":
            value = ((bucket + 0.5) * self.grid[1] + self.grid[0]) / SECOND
        else:
            value = self.seconds[bucket]
        value = value / settings.time_unit_seconds
        if settings.log_time:
            value = _LOG_STRETCH * np.log1p(value.clip(min=0))
        vectors = sinusoid(value, settings.time_width) / (settings.time_width / 2) ** 0.5
        vectors = vectors * (settings.time not in ("none", "zero"))
        return np.hstack([vectors, tag_vectors(tags) / 2]) if settings.calendar else vectors
