"""Settings for reading and splitting a log."""

from datetime import date, datetime
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ..settings import Settings

# Users' column names get a prefix, so that they cannot collide with ours.
CONTEXT = "context:"
Text = Annotated[
    str, BeforeValidator(lambda one: str(one) if isinstance(one, int | float) else one)
]


class DatabaseSettings(Settings):
    url: str
    """A SQLAlchemy URL. ${NAME} is an environment variable, and a secret must be one."""
    events_query: str
    items_query: str | None = None


class DataSettings(Settings):
    events: list[str] = Field(min_length=1)
    """CSV, Parquet or JSON Lines files, folders or patterns. Relative to the workspace."""
    database: DatabaseSettings | None = None
    """Its queries' results are saved in snapshots/ at the start of each run."""
    user_col: str
    item_col: str
    time_col: str
    label_col: str | None = None
    """1 for a click, 0 for an impression without one. With null, every event is a positive."""
    positive_from: float | None = None
    """For a label column of ratings: the least that is a positive."""
    positive_values: list[Text] = []
    """For a label column of event types: those that are positives. Any other is an impression."""
    quantity_col: str | None = None
    """A row with a negative quantity is a return, and is left out."""
    session_col: str | None = None
    """Rows without a user become an anonymous history for each of its values."""
    filters: list[str] = []
    """Conditions that a row must meet, such as "UnitPrice > 0" or "StockCode != POST,DOT"."""
    context_cols: list[str] = []
    """Event columns that are known before the click. The ranker sees no others."""
    items: str | None = None
    """The catalogue: one row an item. If it is one of `events`, the events describe their items."""
    catalog_id_col: str | None = None
    """The catalogue's id column, if it is not named as item_col is."""
    text_cols: list[str] = []
    """Catalogue columns that are joined into an item's text. The first is its title."""
    attribute_cols: list[str] = []
    """Catalogue columns that hold a category or a number."""
    vector_col: str | None = None
    """A catalogue column of item vectors, which then take the place of the text model's."""
    keep_unseen_items: bool = True
    """Whether the catalogue's items without events can be recommended."""
    recommend_unlisted: bool = False
    """Whether items that have events but are not in the catalogue can be recommended."""
    timezone: str = "UTC"
    """Gives hours and weekdays, and the offset of times that have none."""
    time_format: str | None = None
    """A strftime pattern, for times that are not recognised."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February."""
    header: list[str] = []
    """The names of the columns, for CSV event files without a header."""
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

    @field_validator("filters")
    @classmethod
    def _valid_filters(cls, filters: list[str]) -> list[str]:
        if filters:
            from .row_filters import RowFilter  # late, since it needs Polars

            for text in filters:
                RowFilter.parse(text)
        return filters

    @property
    def role_columns(self) -> list[str]:
        optional = filter(None, (self.label_col, self.quantity_col, self.session_col))
        return [self.user_col, self.item_col, self.time_col, *optional, *self.context_cols]

    @property
    def events_describe_items(self) -> bool:
        return self.items in self.events

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        names = self.role_columns
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the column {twice[0]!r} is given two roles")
        if self.items is None and (self.text_cols or self.attribute_cols or self.vector_col):
            raise ValueError("text_cols, attribute_cols and vector_col need a catalogue in items")
        if (self.positive_from is not None) + bool(self.positive_values) > bool(self.label_col):
            raise ValueError("give one of positive_from and positive_values, with a label_col")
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
    thin: bool = True
    """Whether to leave out stray times, and most rows of a user who has far more than others."""

    @field_validator("validation_start", "test_start", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        # YAML turns unquoted times into numbers and dates.
        return str(value) if isinstance(value, int | float | date | datetime) else value
