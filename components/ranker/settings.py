"""Settings of a ranker variant."""

from typing import Self

from pydantic import Field, model_validator

from ..training.settings import TrainingSettings


class RankerSettings(TrainingSettings):
    batch_size: int = Field(default=256, ge=8)
    """Impressions in a step. Much larger, and long histories overflow the processor's cache."""
    width: int = Field(default=64, ge=8)
    heads: int = Field(default=8, ge=1)
    history: int = Field(default=150, ge=1, le=1000)
    """The newest events that the ranker reads."""
    tower: list[int] = [64, 32]
    """Widths of the hidden layers that turn a history and a candidate into a score."""
    item_dropout: float = Field(default=0.2, ge=0, le=1)
    """How often an item's own embedding is hidden, so that its attributes must do."""
    burst_entity: str | None = None
    """The attribute, such as a shop, whose traffic makes a burst. With null, the item's own."""

    @model_validator(mode="after")
    def _valid_shape(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if any(width < 1 for width in self.tower):
            raise ValueError("each width in tower must be at least 1")
        return self
