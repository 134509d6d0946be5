"""Whether predicted chances match click rates."""

import numpy as np

from ..arrays import Floats, Ints, sum_by
from .bootstrap import UserScores, resampled_sums
from .report import Bin, Estimate

_BINS = 10


def predicted_over_observed(user: Ints, labels: Ints, chances: Floats) -> UserScores:
    return UserScores(sum_by(user, chances), sum_by(user, labels))


def reliability(labels: Ints, chances: Floats) -> list[Bin]:
    bins = _bins(chances)
    sums = zip(sum_by(bins, chances), sum_by(bins, labels), np.bincount(bins), strict=True)
    return [Bin(predicted=p / n, observed=clicks / n, rows=n) for p, clicks, n in sums if n]


def calibration_error(user: Ints, labels: Ints, chances: Floats) -> Estimate:
    """The mean distance between predicted and observed, over ten bins of equal size."""
    rows = np.bincount(user)
    excess = sum_by(user * _BINS + _bins(chances), chances - labels, len(rows) * _BINS)
    by_user = np.column_stack([excess.reshape(-1, _BINS), rows])
    sums, drawn = by_user.sum(0), resampled_sums(by_user)
    value = np.abs(sums[:-1]).sum() / sums[-1]
    # Noise inflates a distance, so resamples' own quantiles would lie too high. The triangle
    # inequality turns how far the bins move into bounds instead.
    moved = np.abs(drawn[:, :-1] / drawn[:, -1:] - sums[:-1] / sums[-1]).sum(1)
    margin = np.quantile(moved, 0.95)
    return Estimate(value=value, low=max(0, value - margin), high=value + margin)


def _bins(chances: Floats) -> Ints:
    return np.searchsorted(np.quantile(chances, np.arange(1, _BINS) / _BINS), chances)
