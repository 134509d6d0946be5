"""Settings for item vectors and semantic IDs."""

from pydantic import Field

from ..settings import Settings


class EmbedSettings(Settings):
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A sentence-transformers model: its name on huggingface.co, or a folder."""
    width: int = Field(default=256, ge=8, le=4096)
    """Item vectors are reduced to at most this many dimensions."""


class CodebookSettings(Settings):
    levels: int = Field(default=3, ge=1, le=6)
    """Text codes in a semantic ID."""
    size: int = Field(default=256, ge=2, le=4096)
    """Choices for each text code. A small catalogue gets fewer."""
    gap_buckets_per_decade: int = Field(default=4, ge=1, le=16)
    """Time codes for each tenfold growth of the gap between events."""
