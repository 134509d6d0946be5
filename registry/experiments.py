"""A/B tests and their exposures."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl
from sqlalchemy import Select, insert, select, update
from sqlalchemy.exc import IntegrityError

from ..components.data.times import to_micros
from ..components.errors import ChronoRecError
from .database import BadRowError
from .feedback import forgotten_among
from .records import Experiment, Exposure
from .statements import pages
from .tables import ExperimentRow, ExposureRow, FeedbackRow, Transaction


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
        """One that the database refuses is dropped, and the others are kept."""
        try:
            with self._session() as session:
                gone = forgotten_among(session, {one.user_id for one in exposures})
                if kept := [one._asdict() for one in exposures if one.user_id not in gone]:
                    session.connection().execute(insert(ExposureRow), kept)
        except BadRowError:
            if half := len(exposures) // 2:
                self.log(exposures[:half])
                self.log(exposures[half:])

    def users(self, test: Experiment) -> pl.DataFrame:
        """Each exposed user's arm, requests, latency_ms, impressions, clicks and revenue.

        Events count from the first exposure to the stop. Each table is read once in its own
        order, since a join in the database would jump about a large one.
        """
        shown = select(
            ExposureRow.user_id, ExposureRow.arm, ExposureRow.time, ExposureRow.latency_ms
        ).where(ExposureRow.experiment == test.name)
        exposed = (
            pl.concat(self._frames(shown, ExposureRow))
            .group_by("user_id", "arm")
            .agg(pl.sum("latency_ms"), requests=pl.len(), first=pl.min("time"))
        )
        during = exposed["first"].min() or 0, to_micros(test.stopped_at or datetime.now(UTC))
        done = select(
            FeedbackRow.user_id, FeedbackRow.type, FeedbackRow.received, FeedbackRow.revenue
        ).where(FeedbackRow.received.between(*during))
        totals = (
            pl.concat(self._frames(done, FeedbackRow))
            .join(exposed.select("user_id", "first"), on="user_id")
            .filter(pl.col("received") >= pl.col("first"))
            .group_by("user_id")
            .agg(
                pl.sum("revenue"),
                impressions=(pl.col("type") == "impression").sum(),
                clicks=(pl.col("type") == "click").sum(),
            )
        )
        figures = pl.exclude("user_id", "arm", "first").fill_null(0).cast(pl.Float64)
        return exposed.join(totals, on="user_id", how="left").sort("user_id").select("arm", figures)

    def _frames(
        self, query: Select[*tuple[Any, ...]], table: type[ExposureRow | FeedbackRow]
    ) -> Iterator[pl.DataFrame]:
        schema = {column.name: column.type.python_type for column in query.selected_columns}
        for page in pages(self._session, query, table.id):
            yield pl.DataFrame([*zip(*page, strict=True)] or None, schema, orient="col")
