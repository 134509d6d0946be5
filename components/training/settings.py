"""Settings of the training loop."""

from pydantic import Field

from ..settings import Settings


class TrainingSettings(Settings):
    """Each model's settings extend these."""

    max_epochs: int = Field(default=30, ge=1)
    patience: int = Field(default=2, ge=1)
    """Training stops after this many epochs without a gain on validation."""
    min_gain: float = Field(default=0.001, ge=0, lt=1)
    """The share by which the validation loss must fall to count as a gain."""
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    weight_decay: float = Field(default=0.05, ge=0)
    batch_size: int = Field(default=1024, ge=8)
    """Targets in a step. A small log gets smaller batches."""
    refresh_epochs: int = Field(default=2, ge=1)
    """Passes over the events that the evaluation weights never trained on."""

    def batch_size_for(self, n_targets: int) -> int:
        """Small enough that an epoch has some 50 steps."""
        return min(self.batch_size, max(32, n_targets // 50))
