"""The ledger's tables. A change here needs a migration."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

Transaction = Callable[[], AbstractContextManager[Session]]
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so times are stored without one and read back as UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    pass


class TrialRow(Base):
    __tablename__ = "trials"

    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    test_hash: Mapped[str] = mapped_column(index=True)
    record: Mapped[dict[str, Any]] = mapped_column(JSON)
    user_scores: Mapped[bytes] = mapped_column(deferred=True)
    last_run_at: Mapped[datetime] = mapped_column(UtcDateTime)


class VersionRow(Base):
    __tablename__ = "versions"
    __table_args__ = (UniqueConstraint("model", "fingerprint", name="one_version_a_model"),)

    model: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    trial_fingerprint: Mapped[str] = mapped_column(ForeignKey("trials.fingerprint"))
    trained_through: Mapped[str]
    location: Mapped[str]
    registered_at: Mapped[datetime] = mapped_column(UtcDateTime)
    freed_at: Mapped[datetime | None] = mapped_column(UtcDateTime)
    """When `gc` deleted its files."""
    trial_row: Mapped[TrialRow] = relationship(lazy="joined")

    @property
    def trial(self) -> dict[str, Any]:
        return self.trial_row.record


class ChampionRow(Base):
    __tablename__ = "champions"

    model: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int | None]


class DecisionRow(Base):
    __tablename__ = "decisions"

    id: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str]
    version: Mapped[int]
    previous: Mapped[int | None]
    outcome: Mapped[str]
    by_hand: Mapped[bool]
    who: Mapped[str]
    at: Mapped[datetime] = mapped_column(UtcDateTime)
    reason: Mapped[str]
    evidence: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    mirrored: Mapped[bool] = mapped_column(default=False)
    """Whether MLflow's aliases have caught up with it."""


class BlockRow(Base):
    __tablename__ = "blocks"

    item_id: Mapped[str] = mapped_column(primary_key=True)
    who: Mapped[str]
    at: Mapped[datetime] = mapped_column(UtcDateTime)
    reason: Mapped[str]


class NoteRow(Base):
    __tablename__ = "notes"

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(index=True)
    who: Mapped[str]
    at: Mapped[datetime] = mapped_column(UtcDateTime)
    text: Mapped[str]
    details: Mapped[dict[str, Any]] = mapped_column(JSON)


class FeedbackRow(Base):
    __tablename__ = "feedback"
    __table_args__ = (
        UniqueConstraint("event_id", name="one_row_an_event"),
        Index("feedback_by_user", "user_id", "time"),
    )

    id: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    event_id: Mapped[str]
    type: Mapped[str]
    user_id: Mapped[str]
    item_id: Mapped[str]
    time: Mapped[int] = mapped_column(BigInteger)
    """In microseconds, as is `received`, which is by the server's clock."""
    received: Mapped[int] = mapped_column(BigInteger)
    revenue: Mapped[float] = mapped_column(Double)
    context: Mapped[dict[str, str | None] | None] = mapped_column(JSON(none_as_null=True))


class ForgottenRow(Base):
    __tablename__ = "forgotten"

    digest: Mapped[str] = mapped_column(primary_key=True)


class ExperimentRow(Base):
    __tablename__ = "experiments"
    __table_args__ = (UniqueConstraint("running_for", name="one_test_a_model"),)

    name: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    running_for: Mapped[str | None]
    """The model, until the test stops."""
    control: Mapped[int]
    treatment: Mapped[int]
    control_share: Mapped[float] = mapped_column(Double)
    treatment_share: Mapped[float] = mapped_column(Double)
    started_at: Mapped[datetime] = mapped_column(UtcDateTime)
    stopped_at: Mapped[datetime | None] = mapped_column(UtcDateTime)


class ExposureRow(Base):
    __tablename__ = "exposures"
    __table_args__ = (Index("exposures_by_user", "user_id", "experiment"),)

    id: Mapped[int] = mapped_column(_SERIAL, primary_key=True)
    experiment: Mapped[str]
    user_id: Mapped[str]
    arm: Mapped[str]
    time: Mapped[int] = mapped_column(BigInteger)
    latency_ms: Mapped[float] = mapped_column(Double)
