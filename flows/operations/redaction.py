"""Taking forgotten users' ids out of the error messages that were recorded."""

import re
import shutil
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing
from functools import cache
from pathlib import Path

from ...components.errors import TransientError
from ...components.runtime.files import write_text
from ...registry.sqlite import erase_log, is_damage
from ..workspace.folder import Workspace

_QUOTED_CHARACTERS = 80
_PREFECT_MESSAGES = ("flow_run_state", "task_run_state", "log")
# Copies of those messages inside JSON, which nothing reads again.
_PREFECT_COPIES = ("events", "event_resources", "artifact")


def redact_records(workspace: Workspace, user_ids: Collection[str]) -> None:
    """Needs the workspace's lock."""
    redact = _redaction(user_ids)
    workspace.ledger.notes.rewrite_failures(redact)
    if note := workspace.state().get("unrecorded_run"):
        workspace.remember(unrecorded_run=note | {"text": redact(note["text"])})
    for name in ("activity", "workers"):
        shutil.rmtree(workspace.private / name, ignore_errors=True)
    for database in workspace.private.glob("prefect*/prefect.db"):
        _redact_prefect(database, redact)
    for log in workspace.private.glob("prefect*/server.log"):
        write_text(log, redact(log.read_text(encoding="utf-8", errors="replace")))


def _redaction(user_ids: Collection[str]) -> Callable[[str], str]:
    """An error quotes a cell whole or cut short, and plain or with escapes."""
    cells = {cell for one in user_ids for cell in (one, one[:_QUOTED_CHARACTERS]) if cell}
    spellings = sorted(cells | {repr(cell)[1:-1] for cell in cells}, key=len, reverse=True)

    @cache
    def redact(text: str) -> str:
        for found in [spelling for spelling in spellings if spelling in text]:
            text = re.sub(rf"(?<![^\W_]){re.escape(found)}(?![^\W_])", "[forgotten]", text)
        return text

    return redact


def _redact_prefect(file: Path, redact: Callable[[str], str]) -> None:
    """A schedule's server may be using it. One that is damaged is started afresh anyway."""
    try:
        with closing(sqlite3.connect(file, 30)) as database:
            database.create_function("redact", 1, redact)
            with database:
                for table in _PREFECT_MESSAGES:
                    database.execute(
                        f"UPDATE {table} SET message = redact(message) WHERE message > ''"
                    )
                for table in _PREFECT_COPIES:
                    database.execute(f"DELETE FROM {table}")
            database.execute("VACUUM")
    except sqlite3.DatabaseError as error:
        if not is_damage(error) and "no such table" not in str(error):
            raise TransientError(f"{file} cannot be purged: {error}. Try again.") from None
        shutil.rmtree(file.parent)
    else:
        erase_log(file)
