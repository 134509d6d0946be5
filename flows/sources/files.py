"""The files that a run reads: that they are finished, and that they stay as they were hashed."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ...components.data.reading.growing import Prefix, blocks, can_grow, planned
from ...components.data.reading.sources import event_files
from ...components.data.reading.unfinished import (
    ChangedError,
    ends_a_line,
    state_of,
    unchanged,
    wait_until_finished,
)
from ...components.data.settings import DataSettings
from ...components.errors import TransientError
from ...components.runtime.files import digest, write_text
from ..workspace.folder import Workspace
from .snapshots import FOLDER

_QUIET_SECONDS = 1.0
"""Shows a writer that we cannot see. A command takes about as long to start."""


def hash_when_finished(data: DataSettings, workspace: Workspace) -> tuple[str, dict[str, int]]:
    """The hash, and how many bytes of each event file it covers."""
    logs, catalog = event_files(data.events, workspace.root), _catalog(data, workspace)
    # Snapshots and added items are ours, and appear whole.
    theirs = [file for file in logs + catalog if not file.is_relative_to(workspace.root / FOLDER)]
    record, before = workspace.private / "line-breaks.json", []
    with suppress(FileNotFoundError, ValueError):
        before = json.loads(record.read_bytes())
    ended = {workspace.root / name for name in before}
    prefixes = wait_until_finished(
        theirs,
        logs=logs,
        ended_a_line=ended,
        rewritten=_rewritten(logs, workspace),
        quiet_seconds=_QUIET_SECONDS,
    )
    others = [*catalog, *workspace.added_item_files()]
    with unchanged([*(file for file in logs if file not in prefixes), *others]):
        sizes = {f: prefixes[f].size if f in prefixes else f.stat().st_size for f in logs}
        content = digest([*map(_hash, sizes, sizes.values()), *map(_hash, others)])
        grown = {file for file in prefixes if file.stat().st_size > sizes[file]}
        # A file that has been emptied may be about to be written again.
        now = [
            f
            for f in theirs
            if ends_a_line(f) or f in grown or (f in ended and not f.stat().st_size)
        ]
    for file, prefix in prefixes.items():
        if not prefix.begins(file):
            raise ChangedError(file)
    if set(now) != ended:
        write_text(record, json.dumps([str(file) for file in now]))
    return content, {_name(file, workspace): size for file, size in sizes.items()}


@contextmanager
def as_hashed(
    content: str, sizes: Mapping[str, int], data: DataSettings, workspace: Workspace
) -> Iterator[None]:
    """DVC would keep what is made of other files under the plan's hash, and hand it out again."""

    def listed() -> list[Path]:
        return [*_catalog(data, workspace), *workspace.added_item_files()]

    changed = TransientError("The event or catalogue files changed as the run began. Run again.")
    logs = {workspace.root / name: size for name, size in sizes.items()}
    logs = logs or {file: file.stat().st_size for file in event_files(data.events, workspace.root)}
    if not all(map(Path.is_file, logs)):
        raise changed
    states, others = {file: state_of(file) for file in logs if can_grow(file)}, listed()
    with unchanged([*(file for file in logs if file not in states), *others]):
        hashes = {file: _hash(file, logs[file] if file in states else None) for file in logs}
        if content and digest([*hashes.values(), *map(_hash, others)]) != content:
            raise changed
        token = planned.set(logs)
        try:
            yield
        finally:
            planned.reset(token)
            for file in (file for file in states if state_of(file) != states[file]):
                if not file.is_file() or _hash(file, logs[file]) != hashes[file]:
                    raise ChangedError(file) from None
    if listed() != others:
        raise changed


def _rewritten(logs: Sequence[Path], workspace: Workspace) -> set[Path]:
    """Since the last attempt, so that a log that was rotated holds up only one."""
    record, before = workspace.private / "log-prefixes.json", {}
    with suppress(FileNotFoundError, ValueError):
        before = {name: Prefix(*one) for name, one in json.loads(record.read_bytes()).items()}
    files = {_name(file, workspace): file for file in logs if can_grow(file)}
    if (now := {name: Prefix.of(file) for name, file in files.items()}) != before:
        write_text(record, json.dumps(now))
    return {files[name] for name in files.keys() & before if not before[name].begins(files[name])}


def _hash(file: Path, size: int | None = None) -> str:
    found = hashlib.sha256()
    for block in blocks(file, file.stat().st_size if size is None else size):
        found.update(block)
    return found.hexdigest()


def _name(file: Path, workspace: Workspace) -> str:
    """The same after the workspace has moved."""
    return str(file.relative_to(workspace.root) if file.is_relative_to(workspace.root) else file)


def _catalog(data: DataSettings, workspace: Workspace) -> list[Path]:
    """If it is a file of its own."""
    if not data.items or data.events_describe_items:
        return []
    if not (catalog := workspace.root / data.items).is_file():
        raise TransientError(
            f"{catalog} is not a file. Put it back, or change its path in params.yaml."
        )
    return [catalog]
