"""A/B tests: who gets which arm, and what the arms' users did (the DTE paper's section 4.6)."""

import hashlib
from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel
from scipy import stats

from ..arrays import Floats
from .report import Estimate

Arm = Literal["control", "treatment"]
ARMS: tuple[Arm, Arm] = ("control", "treatment")
MIN_USERS = 30
_REVENUE_QUANTILE = 0.99
_SKEW_P_VALUE = 0.001


class Comparison(BaseModel):
    control: Estimate
    treatment: Estimate
    difference: Estimate
    lift: float | None
    """The difference as a share of the control."""
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value < 0.05


class OnlineReport(BaseModel):
    users: dict[Arm, int]
    impressions: dict[Arm, int]
    metrics: dict[str, Comparison]
    """CTR, RPM and latency, where each arm has enough users to measure them."""
    revenue_cap: float | None
    """No user's revenue counts for more."""
    split_p_value: float
    skewed: bool
    """The arms' sizes do not fit their shares. Something loses users, and biases the figures."""


def arm_of(test: str, user_id: str, shares: tuple[float, float]) -> Arm | None:
    """The same for a user on every machine, and unrelated from one test to the next."""
    hashed = hashlib.sha256(f"{test}/{user_id}".encode()).digest()
    point = int.from_bytes(hashed[:8]) / 2**64
    return "control" if point < shares[0] else "treatment" if point >= 1 - shares[1] else None


def analyse(users: pl.DataFrame, shares: tuple[float, float]) -> OnlineReport:
    """From a row for each exposed user: arm, requests, latency_ms, impressions, clicks, revenue."""
    spent = users.filter(pl.col("revenue") > 0)["revenue"]
    cap = spent.quantile(_REVENUE_QUANTILE, "lower")
    users = users.with_columns(per_mille=1000 * pl.col("revenue").clip(upper_bound=cap))
    arms = {arm: users.filter(pl.col("arm") == arm) for arm in ARMS}
    ratios = {
        "CTR": ("clicks", "impressions"),
        "RPM": ("per_mille", "impressions"),
        "latency ms": ("latency_ms", "requests"),
    }
    metrics = {
        name: _compare(*(_ratio(*arm.select(columns).to_numpy().T) for arm in arms.values()))
        for name, columns in ratios.items()
        if users[columns[0]].sum()
        and all((arm[columns[1]] > 0).sum() >= MIN_USERS for arm in arms.values())
    }
    split = 1.0
    if len(users):
        split = stats.binomtest(len(arms["control"]), len(users), shares[0] / sum(shares)).pvalue
    return OnlineReport(
        users={name: len(arm) for name, arm in arms.items()},
        impressions={name: int(arm["impressions"].sum()) for name, arm in arms.items()},
        metrics=metrics,
        revenue_cap=cap,
        split_p_value=split,
        skewed=split < _SKEW_P_VALUE,
    )


def _ratio(top: Floats, bottom: Floats) -> tuple[float, float]:
    """A ratio of sums and its variance, by the delta method. Only users are independent."""
    ratio = top.sum() / bottom.sum()
    return ratio, (top - ratio * bottom).var(ddof=1) / len(top) / bottom.mean() ** 2


def _compare(control: tuple[float, float], treatment: tuple[float, float]) -> Comparison:
    def interval(value: float, variance: float) -> Estimate:
        margin = stats.norm.ppf(0.975) * np.sqrt(variance)
        return Estimate(value=value, low=value - margin, high=value + margin)

    change, variance = treatment[0] - control[0], treatment[1] + control[1]
    return Comparison(
        control=interval(*control),
        treatment=interval(*treatment),
        difference=interval(change, variance),
        lift=change / control[0] if control[0] else None,
        p_value=2 * stats.norm.sf(abs(change) / np.sqrt(variance))
        if variance
        else float(not change),
    )
