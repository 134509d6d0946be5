"""The ledger's record of all that is not a decision: runs, overrides, tests and purges."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from .records import Note, NoteKind, current_user
from .tables import NoteRow, Transaction


class Notes:
    def __init__(self, session: Transaction) -> None:
        self._session = session

    def add(self, kind: NoteKind, text: str, **details: Any) -> None:
        who, now = current_user(), datetime.now(UTC)
        with self._session() as session:
            session.add(NoteRow(kind=kind, who=who, at=now, text=text, details=details))

    def newest(self, *kinds: NoteKind, most: int | None = None) -> list[Note]:
        """Newest first. With no kind, of every kind."""
        query = select(NoteRow).order_by(NoteRow.id.desc()).limit(most)
        with self._session() as session:
            rows = session.scalars(query.where(NoteRow.kind.in_(kinds)) if kinds else query)
            return [Note.model_validate(row) for row in rows]

    def last_run(self) -> Note | None:
        return next(iter(self.newest("run", "run failed", "data refused", most=1)), None)

    def rewrite_failures(self, rewritten: Callable[[str], str]) -> None:
        """Their texts quote errors, which may quote a user's data."""
        kinds = ("run failed", "promotion failed", "data refused", "alert")
        with self._session() as session:
            for row in session.scalars(select(NoteRow).where(NoteRow.kind.in_(kinds))).all():
                row.text = rewritten(row.text)
