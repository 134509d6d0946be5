"""Telling a person, through a webhook."""

import logging
import os
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ..components.errors import ChronoRecError
from ..components.files import digest
from .workspace import Workspace

WEBHOOK_VARIABLE = "CHRONOREC_WEBHOOK"
_QUIET_FOR = timedelta(hours=24)
_TRIES, _TIMEOUT_SECONDS = 3, 10

log = logging.getLogger("chronorec")


def alert(workspace: Workspace, event: str, text: str, subject: str | None = None) -> None:
    """An event with the same `subject`, or else the same text, is sent once a day.

    It has to work when params.yaml or the ledger is the very thing that is broken.
    """
    url, key = os.environ.get(WEBHOOK_VARIABLE), digest(event, subject or text)
    with suppress(ChronoRecError, OSError):
        url = url or workspace.params().alerts.webhook
    if not url:
        return
    with suppress(ChronoRecError):
        since, sent = (
            datetime.now(UTC) - _QUIET_FOR,
            workspace.ledger.notes.newest("alert", most=50),
        )
        if any(note.at > since and note.details["key"] == key for note in sent):
            return
    name = workspace.root.name
    if _post(url, {"event": event, "workspace": name, "text": _inert(f"ChronoRec {name}: {text}")}):
        with suppress(ChronoRecError):
            workspace.ledger.notes.add("alert", text, key=key)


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
