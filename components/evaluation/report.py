"""The result of evaluating one variant."""

from pydantic import BaseModel

MODEL = "model"
"""The row of a report that is not a baseline."""


class Estimate(BaseModel):
    """A figure with its 95% interval, from a bootstrap over users."""

    value: float
    low: float
    high: float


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

    def gain(self, value: float) -> float:
        """The primary metric, signed so that more is better."""
        return value if self.higher_is_better else -value
