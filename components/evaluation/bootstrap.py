"""Intervals from resampling users, since one user's events are not independent."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Floats, Ints, sum_by
from .report import Estimate

RESAMPLES = 1000
_AT_ONCE = 50


@dataclass(frozen=True)
class UserScores:
    """A weighted mean, kept as each user's part of its numerator and denominator."""

    total: Floats
    weight: Floats

    @classmethod
    def of(cls, user: Ints, values: Floats, weights: Floats) -> Self:
        """From rows, whose users are numbered from 0."""
        return cls(sum_by(user, values * weights), sum_by(user, weights))

    @property
    def mean(self) -> float:
        return float(self.total.sum() / self.weight.sum())

    def minus(self, other: Self) -> "UserScores":
        """The paired difference from another model on the same targets."""
        if not np.array_equal(self.weight, other.weight):
            raise ValueError("Scores from different targets cannot be paired.")
        return UserScores(self.total - other.total, self.weight)

    def to_bytes(self) -> bytes:
        return np.stack([self.total, self.weight]).astype("<f8").tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(*np.frombuffer(stored, "<f8").reshape(2, -1))


def resampled_sums(by_user: Floats) -> Floats:
    """[resamples, columns], from [users, columns]. Equally many users get the same resamples."""
    random, n_users = np.random.default_rng(0), len(by_user)
    sums = []
    for _ in range(RESAMPLES // _AT_ONCE):
        drawn = random.integers(n_users, size=(_AT_ONCE, n_users))
        times_drawn = np.stack([np.bincount(row, minlength=n_users) for row in drawn]).astype(float)
        sums.append(times_drawn @ by_user)
    return np.concatenate(sums)


def estimate(scores: list[UserScores]) -> list[Estimate]:
    """A 95% interval for each. All share the same resamples of the same users."""
    columns = [score.total for score in scores] + [score.weight for score in scores]
    totals, weights = np.hsplit(resampled_sums(np.stack(columns, axis=1)), 2)
    # A resample can miss a small slice altogether.
    means = totals / np.where(weights == 0, np.nan, weights)
    low, high = np.nanquantile(means, [0.025, 0.975], axis=0)
    return [
        Estimate(value=score.mean, low=lower, high=upper)
        for score, lower, upper in zip(scores, low, high, strict=True)
    ]


def estimate_table(table: dict[str, dict[str, UserScores]]) -> dict[str, dict[str, Estimate]]:
    estimates = iter(estimate([score for row in table.values() for score in row.values()]))
    return {name: {metric: next(estimates) for metric in row} for name, row in table.items()}
