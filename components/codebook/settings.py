"""Settings for item vectors and semantic IDs."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..settings import Settings

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class EmbedSettings(Settings):
    model: str = ENGLISH_MODEL
    """On huggingface.co, or a folder. For other languages, the default gives way to another."""
    width: int = Field(default=256, ge=8, le=4096)
    """Item vectors are reduced to at most this many dimensions."""


class CodebookSettings(Settings):
    time: Literal["none", "relative", "absolute", "zero", "random"] = "relative"
    """The time in an ID: none, relative, absolute, or one of the controls zero and random."""
    fusion: Literal["late", "concat", "mlp", "cross_attention"] = "late"
    """late gives time a code of its own. concat, mlp and cross_attention mix it into every code."""
    quantizer: Literal["kmeans", "residual", "parallel"] = "kmeans"
    """kmeans is quick. residual (RQ-VAE) and parallel train an autoencoder."""
    levels: int = Field(default=3, ge=1, le=6)
    """Codes in a semantic ID, not counting late fusion's time code."""
    size: int = Field(default=256, ge=2, le=4096)
    """Choices for each code. A small catalogue gets fewer."""
    code_width: int = Field(default=42, ge=2, le=1024)
    """Of the autoencoder's codes."""
    steps: int = Field(default=400, ge=1)
    """Of the autoencoder's training."""
    time_width: int = Field(default=768, ge=2, le=4096, multiple_of=2)
    """Of the sinusoid."""
    time_size: int = Field(default=256, ge=1, le=4096)
    """Choices for late fusion's time code."""
    time_share: float = Field(default=0.2, gt=0, lt=1)
    """In early fusion, time's share of the variance that the codes must explain."""
    time_unit_seconds: float = Field(default=1.0, gt=0)
    log_time: bool = True
    """Takes the sinusoid of the time's logarithm. Of plain seconds, gaps of days alias."""
    gap_buckets_per_decade: int = Field(default=4, ge=1, le=16)
    """Buckets for each tenfold growth of the gap between events."""
    absolute_buckets: int = Field(default=64, ge=1, le=1024)
    """Buckets of absolute time across the training window."""
    calendar: str | None = None
    """A country code such as US. Adds tags for the weekend, the season and its holidays."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.quantizer == "kmeans" and self.fusion in ("mlp", "cross_attention"):
            raise ValueError(f"fusion {self.fusion} needs the quantizer residual or parallel")
        if self.time == "none" and (self.calendar or self.fusion != "late"):
            raise ValueError("with time none, leave fusion late and calendar null")
        return self

    @property
    def early_fusion(self) -> bool:
        """Whether an item's codes depend on the time."""
        return self.fusion != "late"
