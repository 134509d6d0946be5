"""Settings of a generator variant."""

from typing import Self

from pydantic import Field, model_validator

from ..codebook.settings import CodebookSettings
from ..training.settings import TrainingSettings


class GeneratorSettings(TrainingSettings):
    codebook: CodebookSettings = CodebookSettings()
    width: int = Field(default=128, ge=8)
    blocks: int = Field(default=1, ge=1)
    heads: int = Field(default=4, ge=1)
    history: int = Field(default=32, ge=2, le=1000)
    """The newest events that the transformer reads."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    item_dropout: float = Field(default=0.5, ge=0, le=1)
    """How often an item's own embedding is hidden, so that its text and codes must do."""
    temperature: float = Field(default=0.07, gt=0)
    """Of the cosine softmax."""
    code_loss_weight: float = Field(default=0.3, ge=0)
    recency: float = Field(default=4.0, ge=1)
    """How many times more the newest event counts in training than the oldest."""
    negatives: int = Field(default=1024, ge=1)
    """Random items that join each batch's own in the softmax."""
    beam: int = Field(default=50, ge=1, le=1000)
    """Semantic IDs that the search keeps, and items that each source of candidates gives."""

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self
