"""The result of evaluating one variant."""

from typing import Literal

from pydantic import BaseModel

Verdict = Literal["better", "worse", "cannot tell"]
MODEL = "model"
"""The row of a report that is not a baseline."""
TARGET_SLICES = ("warm", "cold", "zero-gap", "later", "repeat")
"""The slices of a generator's report."""
USER_GROUPS = {
    "sequence density": ("dense", "mid-density", "sparse"),
    "periodicity": ("both rhythms", "one rhythm", "no rhythm"),
    "history length": ("short", "mid-length", "long"),
}
"""The slices of a ranker's report."""


class Estimate(BaseModel):
    """A figure with its 95% interval, from a bootstrap over users."""

    value: float
    low: float
    high: float


class Bin(BaseModel):
    predicted: float
    observed: float
    rows: int


class Size(BaseModel):
    parameters: int
    added_parameters: int
    """Those of the time encoding."""
    added_fp16_bytes: int


class TimeScales(BaseModel):
    """What DTE learned. A part that the variant lacks is None."""

    half_life_seconds: float | None = None
    half_life: str | None = None
    threshold_seconds: float | None = None
    """Order counts between events that are closer than this."""
    threshold: str | None = None
    order_strength: float | None = None


class TimeUse(BaseModel):
    """On the test users with the longest histories."""

    scales: TimeScales
    mixture: dict[str, float] | None
    """The mean weights of recency, hour, weekday and burst."""
    attention: list[list[float]]
    """Among one user's newest events, oldest first, as the mean of the heads."""
    same_hour_lift: float | None
    """The attention on earlier days' events at about the same hour, over that on their others."""


class Report(BaseModel):
    primary: str
    """The metric that chooses a variant and decides the gate."""
    higher_is_better: bool
    floor: str
    """The baseline that a model must beat to be served."""
    validation: float
    """The model's primary metric on the validation window."""
    test: dict[str, dict[str, Estimate]]
    """The metrics of the model and of each baseline on the test window."""
    users: int
    targets: dict[str, int]
    """How many test targets there are, in all and in each slice."""
    notes: list[str] = []
    over_floor: Estimate | None = None
    """The paired change in the primary metric, from the floor to the model."""
    reliability: list[Bin] = []
    """A ranker's predicted and observed click rates, from its lowest tenth of scores upwards."""
    size: Size | None = None
    time_use: TimeUse | None = None

    def gain(self, value: float) -> float:
        """The primary metric, signed so that more is better."""
        return value if self.higher_is_better else -value

    def verdict(self, change: Estimate) -> Verdict:
        """On a paired change in the primary metric."""
        worst, best = sorted([self.gain(change.low), self.gain(change.high)])
        return "better" if worst > 0 else "worse" if best < 0 else "cannot tell"
