"""Telling a person, through a webhook."""

import json
import logging
import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock

from ...components.data.times import DAY, now_micros
from ...components.errors import ChronoRecError
from ...components.monitoring.alarms import HealthCheck
from ...components.runtime.files import digest, write_text
from ..workspace.folder import Workspace

WEBHOOK_VARIABLE = "CHRONOREC_WEBHOOK"
_TRIES, _TIMEOUT_SECONDS = 3, 10
log = logging.getLogger("chronorec")


class Alerts:
    """Posts each alarm once a day while it stands, and at once if it clears and comes back.

    It has to work when params.yaml, the ledger or the disk is the very thing that is broken.
    """

    def __init__(self, workspace: Workspace, *, shared: bool = True) -> None:
        """The workspace's processes share a record of what was posted. A server's own has none."""
        self.workspace, self._posted = workspace, dict[str, int]()
        self._file = workspace.private / "alerts.json" if shared else None

    def post(self, alarms: Sequence[HealthCheck], waiting: Collection[str] = ()) -> None:
        """`alarms` is all that stand. Those named in `waiting` may yet pass by themselves."""
        url = os.environ.get(WEBHOOK_VARIABLE)
        with suppress(ChronoRecError, OSError):
            url = url or self.workspace.params().alerts.webhook
        if not url:
            return
        standing, name, now = {_key(a): a for a in alarms}, self.workspace.root.name, now_micros()
        with self._record():
            self._posted = {
                key: at for key, at in self._posted.items() if key in standing and now - at < DAY
            }
            for key, alarm in standing.items():
                text = _inert(f"ChronoRec {name}: {alarm.detail}")
                message = {"event": alarm.event, "workspace": name, "text": text}
                if key not in self._posted and alarm.name not in waiting and _post(url, message):
                    self._posted[key] = now
                    with suppress(ChronoRecError):
                        self.workspace.ledger.notes.add("alert", alarm.detail, key=key)

    @contextmanager
    def _record(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self._file:
                with suppress(OSError, ValueError):
                    stack.enter_context(FileLock(f"{self._file}.lock", timeout=120))
                    self._posted |= json.loads(self._file.read_bytes())
            yield
            if self._file:
                with suppress(OSError):
                    write_text(self._file, json.dumps(self._posted))
                    self._posted = {}


def _key(alarm: HealthCheck) -> str:
    """A failure with another cause is another alarm, and one with other figures is not."""
    cause = re.sub(r"[\d.,]", "", alarm.detail) if alarm.event != "alarm" else ""
    return digest(alarm.name, cause)


def _inert(text: str) -> str:
    """Chat services read <...> as a mention or a link, and a message may quote a user's cell."""
    return text.replace("<", "\u2039").replace(">", "\u203a")


def _post(url: str, message: dict[str, str]) -> bool:
    import httpx

    for attempt in range(_TRIES):
        time.sleep(attempt)
        try:
            response = httpx.post(url, json=message, timeout=_TIMEOUT_SECONDS)
            if response.is_success:
                return True
            cause = f"status {response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = type(error).__name__  # its message would hold the URL, which is a secret
    log.warning("The webhook could not be called: %s.", cause)
    return False
