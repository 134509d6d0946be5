"""The DTE paper's slices (its Figure 3): users by density, periodicity and history length."""

import numpy as np

from ..arrays import Bools, Floats, Ints, changes, sum_by
from ..data.dataset import Dataset
from .report import USER_GROUPS


def user_groups(data: Dataset, users: Ints) -> dict[str, Bools]:
    """Which of these users are in each group, going by the times of all their events."""
    first = np.flatnonzero(changes(data.user))
    count = np.bincount(data.user)
    span = data.events.time[first + count - 1] - data.events.time[first]
    mean_gap = np.where(count > 1, span / (count - 1).clip(min=1), np.inf)
    days = data.events.hour // 24
    rhythms = (_rhythm(data.user, data.events.hour, 24), _rhythm(data.user, days + 3, 7))
    n_strong = sum(_is_strong(rhythm[users]).astype(np.int64) for rhythm in rhythms)
    levels = (_thirds(mean_gap[users]), 2 - n_strong, _thirds(count[users]))
    return {
        name: np.equal(level, number)
        for names, level in zip(USER_GROUPS.values(), levels, strict=True)
        for number, name in enumerate(names)
    }


def _thirds(values: Floats | Ints) -> Ints:
    return np.argsort(np.argsort(values, kind="stable")) * 3 // len(values)


def _rhythm(user: Ints, clock: Ints, period: int) -> Floats:
    """For each user, the mean cosine between the phases of two visits in different periods.

    Visits within one period are not paired, or one long session would pass for a habit.
    """
    visits = changes(user) | changes(clock)
    user, clock = user[visits], clock[visits]
    new_period = changes(user) | changes(clock // period)
    stretch, angle = new_period.cumsum() - 1, 2 * np.pi * (clock % period) / period

    def across_periods(values: Floats) -> Floats:
        within = sum_by(user[new_period], sum_by(stretch, values) ** 2)
        return sum_by(user, values) ** 2 - within

    with np.errstate(invalid="ignore", divide="ignore"):
        agreement = across_periods(np.cos(angle)) + across_periods(np.sin(angle))
        return agreement / across_periods(np.ones(len(user)))


def _is_strong(rhythm: Floats) -> Bools:
    """Above chance, and above the median of the users who have a rhythm to measure."""
    known = np.isfinite(rhythm)
    return known & (rhythm > max(0.0, float(np.median(rhythm[known])) if known.any() else 0.0))
