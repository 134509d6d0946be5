"""Checks that read whole files, whose verdicts are kept until there is reason to read again."""

import json
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ...components.check import Check
from ...components.data.times import DAY, now_micros
from ...components.runtime.files import digest, write_text
from ...registry import gate
from ...registry.locations import DATABASE, LEDGER
from ...registry.records import Version
from ...registry.sqlite import damage_in
from ..workspace.folder import Workspace

FOLDER = "verdicts"
# For when the disk is full, or the workspace is another user's.
_unwritten: dict[Path, str] = {}


def answers(workspace: Workspace, version: Version, *, retry: bool = True) -> Check:
    """Whether it loads and answers. A pass stands until one of its files changes."""
    kept = _kept(workspace, _name(version), _state(workspace, version))
    if kept and (kept.passed or not retry):
        return kept
    check = gate.loads_and_answers(version, workspace.ledger, workspace.root)
    return _keep(workspace, _name(version), _state(workspace, version), check)


def note_answering(workspace: Workspace, version: Version) -> None:
    """For a server that has just loaded and tried it."""
    _keep(workspace, _name(version), _state(workspace, version), gate.ANSWERED)


def databases_are_whole(workspace: Workspace, *, afresh: bool) -> Check:
    """The workspace's own SQLite files. They are read once a day, or when asked."""
    today = str(now_micros() // DAY)
    if not afresh and (kept := _kept(workspace, "databases", today)):
        return kept
    files = (workspace.root / name for name in (LEDGER, DATABASE))
    damaged = [
        f"{file.name} is damaged ({found}). Go back to a copy made by `chronorec backup`"
        for file in files
        if file.exists() and (found := damage_in(file))
    ]
    detail = "; ".join(damaged) or "no database is damaged"
    check = Check(name="databases", passed=not damaged, detail=detail)
    return _keep(workspace, "databases", today, check)


def _name(version: Version) -> str:
    return f"{version.model}-{version.number}"


def _state(workspace: Workspace, version: Version) -> str:
    files = sorted((workspace.root / version.location).rglob("[!.]*"))
    seen = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return digest(version.fingerprint, seen, metadata.version("chronorec"))


def _kept(workspace: Workspace, name: str, state: str) -> Check | None:
    file = workspace.private / FOLDER / f"{name}.json"
    with suppress(OSError, ValueError):
        about, check = json.loads(_unwritten.get(file) or file.read_bytes())
        if about == state:
            return Check.model_validate(check)
    return None


def _keep(workspace: Workspace, name: str, state: str, check: Check) -> Check:
    file = workspace.private / FOLDER / f"{name}.json"
    _unwritten[file] = text = json.dumps([state, check.model_dump()])
    with suppress(OSError):
        file.parent.mkdir(exist_ok=True)
        write_text(file, text)
        _unwritten.pop(file, None)
    return check
