"""Settings of a ranker variant."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ..training.settings import TrainingSettings

Encoding = Literal[
    "dte", "none", "sinusoidal", "rope", "alibi", "bst", "tisasrec", "rab", "bst_alibi"
]
Part = Literal["macro", "micro", "recency", "periodicity", "burst", "soft_gate"]
Feature = Literal["attributes", "clock", "context", "labels", "overlap", "rates", "text"]

# So that the order in params.yaml does not make two variants differ.
_AsSet = AfterValidator(lambda names: sorted(set(names)))


class RankerSettings(TrainingSettings):
    before_added = {
        "features": ["attributes", "clock", "context", "labels", "overlap"],
        "rare_below": 0,
        "dropout": 0,
    }

    algorithm: Literal["dte"] = "dte"
    """The other settings are this algorithm's own."""
    batch_size: int = Field(default=256, ge=8)
    """Impressions in a step. Much larger, and long histories overflow the processor's cache."""
    encoding: Encoding = "dte"
    """Of time and order: dte, none, sinusoidal, rope, alibi, bst, tisasrec, rab or bst_alibi."""
    without: Annotated[list[Part], _AsSet] = []
    """Parts of DTE to leave out: macro, micro, recency, periodicity, burst or soft_gate."""
    features: Annotated[list[Feature], _AsSet] = [
        "attributes",
        "clock",
        "context",
        "labels",
        "overlap",
        "rates",
        "text",
    ]
    """What the ranker reads beyond the ids and times of clicks. The paper's model has []."""
    width: int = Field(default=64, ge=8)
    heads: int = Field(default=8, ge=1)
    blocks: int = Field(default=1, ge=1, le=12)
    """Each block but the last needs full attention, which is many times slower."""
    history: int = Field(default=150, ge=1, le=1000)
    """The newest events that the ranker reads."""
    tower: list[int] = [64, 32]
    """Widths of the hidden layers that turn a history and a candidate into a score."""
    tower_leak: float = Field(default=0, ge=0, lt=1)
    """The slope of its ReLUs below 0. Without one, every unit of a narrow tower can die."""
    gate_projection: bool = True
    """A learned layer feeds the 16 inputs of DTE's gate. Otherwise dimensions are averaged."""
    item_dropout: float = Field(default=0.2, ge=0, le=1)
    """How often an item's own embedding is hidden, so that its attributes must do."""
    rare_below: float = Field(default=1000, ge=0)
    """An item or attribute value with this many events learns at half pace. 0 slows none."""
    dropout: float = Field(default=0.3, ge=0, lt=1)
    """Of the embeddings that enter the tower."""
    burst_entity: str | None = None
    """The attribute, such as a shop, whose traffic makes a burst. With null, the item's own."""
    calibrate: bool = True
    """Fits a scale and a shift of the logits on validation."""

    @model_validator(mode="after")
    def _valid_shape(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if self.encoding == "rope" and self.width // self.heads % 2:
            raise ValueError("rope turns pairs of dimensions, so width / heads must be even")
        if any(width < 1 for width in self.tower):
            raise ValueError("each width in tower must be at least 1")
        if self.without and self.encoding != "dte":
            raise ValueError("without names parts of DTE, so it needs encoding: dte")
        if {"recency", "periodicity", "burst"} <= set(self.without):
            raise ValueError("without leaves the macro module no signal. Name macro instead")
        return self

    @property
    def reads_past_bursts(self) -> bool:
        return self.encoding == "dte" and not {"macro", "burst"} & set(self.without)
