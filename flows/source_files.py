"""The files that a run reads: that they are finished, and that they stay as they were hashed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..components.data.reading.sources import event_files
from ..components.data.reading.unfinished import ends_a_line, unchanged, wait_until_finished
from ..components.data.settings import DataSettings
from ..components.errors import PassingError
from ..components.files import digest_files, write_text
from .snapshots import FOLDER
from .workspace import Workspace

_QUIET_SECONDS = 1.0
"""Shows a writer that we cannot see. A command takes about as long to start."""


def hash_when_finished(data: DataSettings, workspace: Workspace) -> str:
    logs, catalog = _files(data, workspace)
    # Snapshots and added items are ours, and appear whole.
    theirs = [file for file in logs + catalog if not file.is_relative_to(workspace.root / FOLDER)]
    record, before = workspace.private / "line-breaks.json", []
    with suppress(FileNotFoundError, ValueError):
        before = json.loads(record.read_bytes())
    ended = {workspace.root / name for name in before}
    wait_until_finished(theirs, logs=logs, ended_a_line=ended, quiet_seconds=_QUIET_SECONDS)
    with unchanged(files := [*logs, *catalog, *workspace.added_item_files()]):
        content = digest_files(*files)
        # A file that has been emptied may be about to be written again.
        now = [f for f in theirs if ends_a_line(f) or (f in ended and not f.stat().st_size)]
    if set(now) != ended:
        write_text(record, json.dumps([str(file) for file in now]))
    return content


@contextmanager
def as_hashed(content: str, data: DataSettings, workspace: Workspace) -> Iterator[None]:
    """DVC would keep what is made of other files under the plan's hash, and hand it out again."""

    def listed() -> list[Path]:
        logs, catalog = _files(data, workspace)
        return [*logs, *catalog, *workspace.added_item_files()]

    changed = PassingError("The event or catalogue files changed as the run began. Run again.")
    with unchanged(files := listed()):
        if content and digest_files(*files) != content:
            raise changed
        yield
    if listed() != files:
        raise changed


def _files(data: DataSettings, workspace: Workspace) -> tuple[list[Path], list[Path]]:
    """The events, and the catalogue if it is a file of its own."""
    logs = event_files(data.events, workspace.root)
    if not data.items or data.events_describe_items:
        return logs, []
    if not (catalog := workspace.root / data.items).is_file():
        raise PassingError(
            f"{catalog} is not a file. Put it back, or change its path in params.yaml."
        )
    return logs, [catalog]
