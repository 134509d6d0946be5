"""The ledger's tables. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, TypeDecorator, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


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
