"""Items that no answer may hold, whichever version gives it."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import delete, select

from .records import Block, current_user
from .statements import in_parts, upsert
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
        about = {"who": current_user(), "at": datetime.now(UTC), "reason": reason}
        for some in in_parts(dict.fromkeys(item_ids)):
            with self._session() as session:
                insert = upsert(session, BlockRow)
                newest = {name: insert.excluded[name] for name in about}
                session.connection().execute(
                    insert.on_conflict_do_update(index_elements=["item_id"], set_=newest),
                    [about | {"item_id": item_id} for item_id in some],
                )

    def remove(self, item_ids: Sequence[str]) -> list[str]:
        """Returns those that were blocked."""
        lift, lifted = delete(BlockRow).returning(BlockRow.item_id), list[str]()
        for some in in_parts(item_ids):
            with self._session() as session:
                lifted += session.connection().scalars(lift.where(BlockRow.item_id.in_(some)))
        return lifted
