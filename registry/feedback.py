"""The events that the service collected, and the users who must stay out of every store."""

from collections.abc import Collection, Sequence
from typing import Any, cast

from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from ..components.data.feedback import Feedback
from ..components.data.ids import user_digest
from .tables import ExposureRow, FeedbackRow, ForgottenRow, Transaction

NEWEST_A_USER = 500
_PAGE, _USERS_A_QUERY = 20_000, 500
_COLUMNS = [FeedbackRow.__table__.c[name] for name in Feedback._fields]
_RANKED = (
    select(
        *_COLUMNS,
        func.row_number()
        .over(partition_by=FeedbackRow.user_id, order_by=FeedbackRow.time.desc())
        .label("place"),
    )
    .where(FeedbackRow.user_id.in_(bindparam("users", expanding=True)))
    .subquery()
)
_NEWEST = select(*(_RANKED.c[name] for name in Feedback._fields)).where(
    _RANKED.c.place <= NEWEST_A_USER
)
_FORGOTTEN = select(ForgottenRow.digest).where(
    ForgottenRow.digest.in_(bindparam("digests", expanding=True))
)


class FeedbackStore:
    def __init__(self, session: Transaction) -> None:
        self._session = session

    def add(self, events: Sequence[dict[str, Any]]) -> int:
        """How many were stored. A repeated event id, or a forgotten user's event, is not."""
        with self._session() as session:
            gone = forgotten_among(session, {event["user_id"] for event in events})
            if not (kept := [event for event in events if event["user_id"] not in gone]):
                return 0
            dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
            insert = dialect.insert(FeedbackRow).on_conflict_do_nothing().returning(FeedbackRow.id)
            return len(session.connection().execute(insert, kept).all())

    def newest(self, user_ids: Collection[str]) -> dict[str, list[Feedback] | None]:
        """For the users who have any. A forgotten user gets None."""
        users = list(user_ids)
        found: dict[str, list[Feedback]] = {}
        gone: set[str] = set()
        with self._session() as session:
            for first in range(0, len(users), _USERS_A_QUERY):
                some = users[first : first + _USERS_A_QUERY]
                gone |= forgotten_among(session, some)
                for row in session.connection().execute(_NEWEST, {"users": some}):
                    found.setdefault(row.user_id, []).append(Feedback(*row))
        return {**found, **dict.fromkeys(gone)}

    def extent(self) -> tuple[int, int]:
        """The number of events, and the id of the last."""
        query = select(func.count(), func.coalesce(func.max(FeedbackRow.id), 0))
        with self._session() as session:
            return cast(tuple[int, int], tuple(session.execute(query).one()))

    def through(self, last_id: int) -> list[Feedback]:
        """A page at a time, since a reader keeps SQLite's writers waiting."""
        events: list[Feedback] = []
        for first in range(1, last_id + 1, _PAGE):
            page = FeedbackRow.id.between(first, min(last_id, first + _PAGE - 1))
            with self._session() as session:
                rows = session.execute(select(*_COLUMNS).where(page).order_by("id"))
                events += (Feedback(*row) for row in rows)
        return events

    def forget(self, user_ids: Collection[str]) -> int:
        """Returns how many events and exposures were deleted."""
        with self._session() as session:
            for user_id in user_ids:
                session.merge(ForgottenRow(digest=user_digest(user_id)))
            deletions = (
                delete(table).where(table.user_id.in_(user_ids))
                for table in (FeedbackRow, ExposureRow)
            )
            return sum(session.connection().execute(one).rowcount for one in deletions)

    def forgotten(self) -> frozenset[str]:
        """The digests of their ids."""
        with self._session() as session:
            return frozenset(session.scalars(select(ForgottenRow.digest)))


def forgotten_among(session: Session, user_ids: Collection[str]) -> set[str]:
    by_digest = {user_digest(user_id): user_id for user_id in user_ids}
    found = session.connection().scalars(_FORGOTTEN, {"digests": list(by_digest)})
    return {by_digest[digest] for digest in found}
