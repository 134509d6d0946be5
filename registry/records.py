"""What the ledger holds."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ..components.check import Check
from ..components.codebook.health import Health
from ..components.data.feed import Feed
from ..components.evaluation.report import MODEL, Estimate, Report
from ..components.kinds import Kind
from ..components.roles import ROLES
from ..components.runtime.files import digest
from ..components.settings import differing
from .released_defaults import chosen_among

_acting: ContextVar[str | None] = ContextVar("acting", default=None)


class Trial(BaseModel):
    """One variant, trained and evaluated on one state of the data."""

    model: Kind
    variant: str
    settings: dict[str, Any]
    """In this release's terms, whichever stored them, so that equal meanings are equal."""
    chosen: list[str] | None = None
    """The dotted names of the settings that the user wrote. The others were defaults."""
    seed: int
    simulated: bool
    data_hash: str
    test_hash: str
    """Trials can be compared only where this is equal."""
    inputs_hash: str
    """Of the source files, the shared settings and the code: all but the variant's settings."""
    code_version: str
    report: Report
    codebook: Health | None = None
    feed: Feed | None = None
    """The state of its data, for the data checks of later runs."""
    latency_ms: float | None = None
    """Of one request, timed when the variant was evaluated."""
    curve: list[dict[str, float | None]] = []
    """Each epoch's train_loss and validation_loss."""
    fingerprint: str = ""
    """Worked out once and stored, so that it outlasts changes to these fields."""

    @model_validator(mode="after")
    def _identify(self) -> Self:
        if self.chosen is None:
            self.chosen = chosen_among(self.model, self.settings)
        with suppress(ValidationError):  # a later release may have written them
            variant = ROLES[self.model].algorithms.parse(self.settings, stored=True)
            self.settings = variant.model_dump(mode="json")
        fields = {"model", "variant", "settings", "seed", "data_hash", "test_hash", "report"}
        self.fingerprint = self.fingerprint or digest(self.model_dump(include=fields))
        return self

    @property
    def primary(self) -> Estimate:
        return self.report.test[MODEL][self.report.primary]

    def only_defaults_differ(self, other: "Trial") -> bool:
        """Whether the settings differ, and in nothing that the user chose for either."""
        names = differing(self.settings, other.settings)
        return bool(names) and names.isdisjoint([*(self.chosen or ()), *(other.chosen or ())])

    def rank(self) -> float:
        """Sorts the best on validation first."""
        return -self.report.gain(self.report.validation)


class Version(BaseModel):
    """A trial's model, refreshed through the newest event and registered."""

    model_config = ConfigDict(from_attributes=True)

    model: Kind
    number: int
    fingerprint: str
    trial: Trial
    trained_through: str
    location: str
    """Its bundle, relative to the workspace."""
    registered_at: datetime


Outcome = Literal["promoted", "forced", "rolled back", "proposed", "refused"]


class Decision(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    model: Kind
    version: int
    previous: int | None
    """The champion at the time."""
    outcome: Outcome
    by_hand: bool
    """Whether a person asked for this version, or a run put it forward."""
    who: str
    at: datetime
    reason: str
    evidence: list[Check]

    @property
    def is_swap(self) -> bool:
        """Whether it made the version champion."""
        return self.outcome not in ("proposed", "refused")

    def describe(self) -> str:
        name, why = f"{self.model.capitalize()} version {self.version}", self.reason.rstrip(".")
        if self.is_swap:
            return f"{name} is the champion: {why}."
        stays = f" Version {self.previous} stays." if self.previous else ""
        return f"{name} was {self.outcome}: {why}.{stays}"


NoteKind = Literal[
    "run",
    "run failed",
    "promotion failed",
    "data refused",
    "data accepted",
    "alert",
    "test",
    "forget",
    "gc",
]


class Note(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    kind: NoteKind
    who: str
    at: datetime
    text: str
    details: dict[str, Any]


class Experiment(BaseModel):
    """An A/B test of two versions. The users in neither share get the champion."""

    model_config = ConfigDict(from_attributes=True)

    name: str
    model: Kind
    control: int
    treatment: int
    control_share: float
    treatment_share: float
    started_at: datetime
    stopped_at: datetime | None = None

    @property
    def shares(self) -> tuple[float, float]:
        return self.control_share, self.treatment_share

    @property
    def versions(self) -> tuple[int, int]:
        return self.control, self.treatment


class Exposure(NamedTuple):
    experiment: str
    user_id: str
    arm: str
    time: int
    latency_ms: float


class Block(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    item_id: str
    who: str
    at: datetime
    reason: str


@contextmanager
def acting_as(who: str) -> Iterator[None]:
    """Inside the block, the ledger records this name and not the system's user."""
    before = _acting.set(who)
    try:
        yield
    finally:
        _acting.reset(before)


def current_user() -> str:
    try:
        return _acting.get() or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}" if hasattr(os, "getuid") else "unknown"
