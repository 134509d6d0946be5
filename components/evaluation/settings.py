"""Settings of offline evaluation."""

from pydantic import Field

from ..settings import Settings


class EvaluationSettings(Settings):
    max_targets: int = Field(default=50_000, ge=100)
    """A larger window is scored on a fixed random sample of this size."""
