"""Settings of the hybrid generator."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from ..codebook.settings import CodebookSettings
from ..training.settings import TrainingSettings

Input = Literal["text", "words", "codes", "pieces", "item", "gaps", "clock"]


class GeneratorSettings(TrainingSettings):
    algorithm: Literal["hybrid"] = "hybrid"
    """The other settings are this algorithm's own."""
    refresh_epochs: int = Field(default=4, ge=1)
    """Passes over the events that the evaluation weights never trained on."""
    codebook: CodebookSettings = CodebookSettings()
    inputs: list[Input] = ["clock", "codes", "item", "text", "words"]
    """What an event's token holds: any of text, words, codes, pieces, item, gaps and clock."""
    output: Literal["blend", "codes", "items"] = "blend"
    """codes decodes semantic IDs, items is a softmax, and blend joins both with cheap signals."""
    backbone: Literal["transformer", "sasrec", "hstu", "language_model"] = "transformer"
    """transformer, sasrec, hstu or language_model."""
    language_model: str = "HuggingFaceTB/SmolLM2-135M"
    """For that backbone: a causal model's name on huggingface.co, or a folder."""
    width: int = Field(default=128, ge=8)
    blocks: int = Field(default=2, ge=1)
    heads: int = Field(default=4, ge=1)
    history: int = Field(default=32, ge=2, le=1000)
    """The newest events that the backbone reads."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    item_dropout: float = Field(default=0.5, ge=0, le=1)
    """How often an item's own embedding is hidden, so that its text and codes must do."""
    temperature: float = Field(default=0.07, gt=0)
    """Of the cosine softmax."""
    code_loss_weight: float = Field(default=0.3, ge=0)
    recency: float = Field(default=4.0, ge=1)
    """How many times more the newest event counts in training than the oldest."""
    refresh_recency: float = Field(default=50.0, ge=1)
    """The same, in the refresh."""
    popularity_offset: float = Field(default=0.8, ge=0)
    """The weight of an item's log popularity at the time, which is added to its logit."""
    negatives: int = Field(default=1024, ge=1)
    """Random items that join each batch's own in the softmax."""
    pieces: int = Field(default=2000, ge=1)
    """Frequent pairs of codes that the input `pieces` merges."""
    beam: int = Field(default=50, ge=1, le=1000)
    """Semantic IDs that the search keeps, and items that each source of candidates gives."""
    stopping_targets: int = Field(default=4000, ge=10)
    """Validation targets that are scored after each epoch."""

    @field_validator("inputs")
    @classmethod
    def _as_a_set(cls, inputs: list[Input]) -> list[Input]:
        return sorted(set(inputs))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if not {"text", "codes", "pieces", "item"} & set(self.inputs):
            raise ValueError("inputs needs one of text, codes, pieces and item")
        if self.output != "codes" and not self.item_parts:
            raise ValueError(f"output {self.output} needs text, item or time-free codes in inputs")
        if "pieces" in self.inputs and self.codebook.early_fusion:
            raise ValueError("the input pieces needs late fusion")
        if self.backbone == "language_model" and (self.inputs, self.output) != (["codes"], "codes"):
            raise ValueError("the backbone language_model needs inputs [codes] and output codes")
        return self

    @property
    def item_parts(self) -> set[str]:
        """The inputs that describe an item whatever the time."""
        timeless = {"text", "words", "item"} | (set() if self.codebook.early_fusion else {"codes"})
        return timeless & set(self.inputs)

    @property
    def uses_ids(self) -> bool:
        return self.output != "items" or bool({"codes", "pieces"} & set(self.inputs))
