"""Settings for reading and splitting a log."""

from datetime import date, datetime
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from ..settings import Settings


class DataSettings(Settings):
    events: list[str] = Field(min_length=1)
    """CSV or Parquet files, folders of them, or patterns. Relative paths start at the workspace."""
    user_col: str
    item_col: str
    time_col: str
    label_col: str | None = None
    """1 for a click, 0 for an impression without one. With null, every event is a positive."""
    context_cols: list[str] = []
    """Event columns that are known before the click. The ranker sees no others."""
    items: str | None = None
    """The catalogue: one row an item."""
    catalog_id_col: str | None = None
    """The catalogue's id column, if it is not named as item_col is."""
    text_cols: list[str] = []
    """Catalogue columns that are joined into an item's text. The first is its title."""
    attribute_cols: list[str] = []
    """Catalogue columns that hold a category or a number."""
    timezone: str = "UTC"
    """Gives hours and weekdays, and the offset of times that have none."""
    time_format: str | None = None
    """A strftime pattern, for times that are neither Unix nor ISO 8601."""
    encoding: Literal["utf-8", "utf-16", "latin-1"] = "utf-8"
    """Of CSV files."""
    tie_order: Literal["shuffle", "file"] = "shuffle"
    """The order of events that share a timestamp. In most exports it is an artefact."""
    simulated: bool = False
    """Marks every result as coming from simulated data."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone name, such as Europe/Paris") from None
        return name

    @model_validator(mode="after")
    def _one_role_a_column(self) -> Self:
        label = [self.label_col] if self.label_col else []
        names = [self.user_col, self.item_col, self.time_col, *label, *self.context_cols]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the column {twice[0]!r} is given two roles")
        if self.items is None and (self.text_cols or self.attribute_cols):
            raise ValueError("text_cols and attribute_cols need a catalogue in items")
        return self


class SplitSettings(Settings):
    validation_share: float = Field(default=0.1, gt=0, lt=0.5)
    """The share of events for early stopping, blending and choosing a variant."""
    test_share: float = Field(default=0.1, gt=0, lt=0.5)
    """The share of events, the newest, for reported figures and the gate."""
    validation_start: str | None = None
    """Pins the first cutoff, as Unix seconds or ISO 8601."""
    test_start: str | None = None
    """Pins the second cutoff."""

    @field_validator("validation_start", "test_start", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        # YAML turns unquoted times into numbers and dates.
        return str(value) if isinstance(value, int | float | date | datetime) else value
