"""What a server's answers read from the ledger, without depending on it."""

import threading
import time
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

from cachetools import LRUCache

from ...components.answering.live import Live
from ...components.data.feedback import Feedback
from ...components.data.ids import user_digest
from ...components.errors import ChronoRecError
from ...registry.feedback import NEWEST_A_USER
from ...registry.ledger import Ledger

_PATIENCE_SECONDS = 0.25
_EVENTS_KEPT = 100_000


class LedgerView(Live):
    """Once a read is late or fails, answers use what is in memory until `refresh` is prompt."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._reader, self._lock = ledger, ThreadPoolExecutor(2), threading.Lock()
        self._recent = LRUCache[str, list[Feedback]](_EVENTS_KEPT, getsizeof=len)
        self.refresh()

    def refresh(self) -> None:
        self._blocked = self._ledger.blocklist.ids()
        self._forgotten = self._ledger.feedback.forgotten()
        started = time.monotonic()
        self._reader.submit(self._ledger.feedback.newest, [""]).result()
        self._is_prompt = time.monotonic() - started < _PATIENCE_SECONDS

    def blocked(self) -> Collection[str]:
        return self._blocked

    def feedback(self, user_ids: Collection[str]) -> Mapping[str, list[Feedback] | None]:
        if user_ids and self._is_prompt:
            try:
                reading = self._reader.submit(self._ledger.feedback.newest, user_ids)
                found = reading.result(_PATIENCE_SECONDS)
            except (TimeoutError, ChronoRecError):
                self._is_prompt = False
            else:
                with self._lock:
                    self._recent.update({user: own for user, own in found.items() if own})
                return found
        with self._lock:
            return {
                user: None if user_digest(user) in self._forgotten else self._recent.get(user, [])
                for user in user_ids
            }

    def remember(self, stored: Iterable[Feedback]) -> None:
        """Events that this server has just stored."""
        by_user: dict[str, list[Feedback]] = {}
        for event in stored:
            by_user.setdefault(event.user_id, []).append(event)
        with self._lock:
            for user, new in by_user.items():
                events = sorted([*self._recent.get(user, ()), *new], key=attrgetter("time"))
                self._recent[user] = events[-NEWEST_A_USER:]
