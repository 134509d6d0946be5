"""A/B tests and their exposures."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import and_, case, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from ..components.data.times import to_micros
from ..components.errors import ChronoRecError
from .feedback import forgotten_among
from .records import Experiment, Exposure
from .tables import ExperimentRow, ExposureRow, FeedbackRow, Transaction

USER_COLUMNS = ("arm", "requests", "latency_ms", "impressions", "clicks", "revenue")


class Experiments:
    def __init__(self, session: Transaction) -> None:
        self._session = session

    def start(self, test: Experiment) -> None:
        try:
            with self._session() as session:
                session.add(ExperimentRow(**test.model_dump(), running_for=test.model))
        except IntegrityError:
            if test.name in (other.name for other in self.all()):
                raise ChronoRecError(
                    f"There has been a test {test.name!r}. Use a new name."
                ) from None
            raise ChronoRecError(
                f"A test of the {test.model} is running. Stop it first: see "
                "`chronorec experiment list`."
            ) from None

    def stop(self, name: str) -> bool:
        """False if it was not running."""
        stop = (
            update(ExperimentRow)
            .where(ExperimentRow.name == name, ExperimentRow.stopped_at.is_(None))
            .values(running_for=None, stopped_at=datetime.now(UTC))
        )
        with self._session() as session:
            return session.connection().execute(stop).rowcount > 0

    def all(self) -> list[Experiment]:
        """Oldest first."""
        with self._session() as session:
            rows = session.scalars(select(ExperimentRow).order_by(ExperimentRow.started_at))
            return [Experiment.model_validate(row) for row in rows]

    def running(self) -> list[Experiment]:
        return [test for test in self.all() if test.stopped_at is None]

    def log(self, exposures: Sequence[Exposure]) -> None:
        with self._session() as session:
            gone = forgotten_among(session, {one.user_id for one in exposures})
            if kept := [one._asdict() for one in exposures if one.user_id not in gone]:
                session.connection().execute(insert(ExposureRow), kept)

    def users(self, test: Experiment) -> list[tuple[Any, ...]]:
        """USER_COLUMNS for each exposed user. Events count from the first exposure to the stop."""
        exposed = (
            select(
                ExposureRow.user_id,
                ExposureRow.arm,
                func.min(ExposureRow.time).label("first"),
                func.count().label("requests"),
                func.sum(ExposureRow.latency_ms).label("latency_ms"),
            )
            .where(ExposureRow.experiment == test.name)
            .group_by(ExposureRow.user_id, ExposureRow.arm)
            .subquery()
        )
        during = and_(
            FeedbackRow.user_id == exposed.c.user_id,
            FeedbackRow.received >= exposed.c.first,
            FeedbackRow.received <= to_micros(test.stopped_at or datetime.now(UTC)),
        )
        counts = (
            func.count(case((FeedbackRow.type == kind, 1))) for kind in ("impression", "click")
        )
        own = exposed.c.arm, exposed.c.requests, exposed.c.latency_ms
        query = (
            select(*own, *counts, func.coalesce(func.sum(FeedbackRow.revenue), 0.0))
            .select_from(exposed.outerjoin(FeedbackRow, during))
            .group_by(exposed.c.user_id, *own)
        )
        with self._session() as session:
            return [tuple(row) for row in session.execute(query)]
