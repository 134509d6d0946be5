"""The events that the service collected, and the users who must stay out of every store."""

from collections.abc import Collection, Sequence
from secrets import token_hex
from typing import Any, cast

from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.orm import Session

from ..components.data.feedback import Feedback
from ..components.data.ids import user_digest
from .statements import in_parts, pages, upsert
from .tables import ExposureRow, FeedbackRow, ForgottenRow, Transaction

NEWEST_A_USER = 500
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
        self._forgotten: frozenset[str] = frozenset()

    def add(self, events: Sequence[dict[str, Any]]) -> list[Feedback]:
        """Those that were stored. A repeated event id, or a forgotten user's event, is not."""
        with self._session() as session:
            gone = forgotten_among(session, {event["user_id"] for event in events})
            # In one order, or two servers that were sent the same events could deadlock.
            kept = sorted(
                (event for event in events if event["user_id"] not in gone),
                key=lambda event: str(event["event_id"]),
            )
            insert = upsert(session, FeedbackRow).on_conflict_do_nothing().returning(*_COLUMNS)
            rows = session.connection().execute(insert, kept) if kept else ()
            return [Feedback(*row) for row in rows]

    def try_writing(self) -> None:
        """Raises what `add` would, and leaves no event."""
        key, numbers = token_hex(), dict.fromkeys(("time", "received", "revenue"), 0)
        with self._session() as session:
            session.add(FeedbackRow(event_id=key, type="", user_id="", item_id="", **numbers))
            session.execute(delete(FeedbackRow).filter_by(event_id=key))

    def newest(self, user_ids: Collection[str]) -> dict[str, list[Feedback] | None]:
        """For the users who have any. A forgotten user gets None."""
        found: dict[str, list[Feedback]] = {}
        with self._session() as session:
            gone = forgotten_among(session, user_ids)
            for some in in_parts(user_ids):
                for row in session.connection().execute(_NEWEST, {"users": some}):
                    found.setdefault(row.user_id, []).append(Feedback(*row))
        return {**found, **dict.fromkeys(gone)}

    def has_any(self) -> bool:
        with self._session() as session:
            return session.scalar(select(FeedbackRow.id).limit(1)) is not None

    def extent(self) -> tuple[int, int]:
        """The number of events, and the id of the last."""
        query = select(func.count(), func.coalesce(func.max(FeedbackRow.id), 0))
        with self._session() as session:
            return cast(tuple[int, int], tuple(session.execute(query).one()))

    def through(self, last_id: int) -> list[Feedback]:
        query = select(*_COLUMNS).where(FeedbackRow.id <= last_id)
        return [
            Feedback(*row) for page in pages(self._session, query, FeedbackRow.id) for row in page
        ]

    def forget(self, user_ids: Collection[str]) -> int:
        """Returns how many events and exposures were deleted."""
        count = 0
        for some in in_parts(user_ids):
            with self._session() as session:
                run, digests = session.connection().execute, map(user_digest, some)
                insert = upsert(session, ForgottenRow).on_conflict_do_nothing()
                run(insert, [{"digest": digest} for digest in digests])
                for table in (FeedbackRow, ExposureRow):
                    count += run(delete(table).where(table.user_id.in_(some))).rowcount
        return count

    def forgotten(self) -> frozenset[str]:
        """The digests of their ids. None is ever removed, so the count tells of any change."""
        with self._session() as session:
            if session.scalar(select(func.count(ForgottenRow.digest))) != len(self._forgotten):
                self._forgotten = frozenset(session.scalars(select(ForgottenRow.digest)))
        return self._forgotten


def forgotten_among(session: Session, user_ids: Collection[str]) -> set[str]:
    by_digest = {user_digest(user_id): user_id for user_id in user_ids}
    return {
        by_digest[digest]
        for some in in_parts(by_digest)
        for digest in session.connection().scalars(_FORGOTTEN, {"digests": some})
    }
