"""Items that no answer may hold, whichever version gives it."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import delete, select

from .records import Block, current_user
from .tables import BlockRow, Transaction

FRESH_SECONDS = 1.0


class Blocklist:
    def __init__(self, session: Transaction) -> None:
        self._session = session
        self._ids: frozenset[str] = frozenset()
        self._read_at = float("-inf")

    def ids(self) -> frozenset[str]:
        """As they stood at most a second ago, so that a busy server does not ask each time."""
        if time.monotonic() - self._read_at > FRESH_SECONDS:
            with self._session() as session:
                self._ids = frozenset(session.scalars(select(BlockRow.item_id)))
            self._read_at = time.monotonic()
        return self._ids

    def entries(self) -> list[Block]:
        with self._session() as session:
            rows = session.scalars(select(BlockRow).order_by(BlockRow.at, BlockRow.item_id))
            return [Block.model_validate(row) for row in rows]

    def add(self, item_ids: Sequence[str], reason: str) -> None:
        who, now = current_user(), datetime.now(UTC)
        with self._session() as session:
            for item_id in item_ids:
                session.merge(BlockRow(item_id=item_id, who=who, at=now, reason=reason))

    def remove(self, item_ids: Sequence[str]) -> list[str]:
        """Returns those that were blocked."""
        lifted = delete(BlockRow).where(BlockRow.item_id.in_(item_ids)).returning(BlockRow.item_id)
        with self._session() as session:
            return list(session.scalars(lifted))
