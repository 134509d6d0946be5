"""Recording how a run or a promotion ended, and raising what needs a person."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ...components.errors import ChronoRecError
from ...components.kinds import Kind
from ...registry.records import Note, NoteKind, current_user
from ..pipeline.data_checks import BrokenFeedError
from ..releases.outcome import RunOutcome
from ..workspace.folder import Workspace
from ..workspace.locks import BusyError
from .alerts import Alerts
from .disk import keep_reserve
from .health import LAST_RUN, assess, failed_promotion, last_run, run_check


def reported(workspace: Workspace, run: Callable[[], RunOutcome]) -> RunOutcome:
    workspace.require_trainer()
    keep_reserve(workspace)
    try:
        outcome = run()
    except BusyError:
        raise
    except BaseException as error:
        _report_failure(workspace, error)
        raise
    before = last_run(workspace)
    mends = (before and before.kind != "run") or failed_promotion(workspace)
    if not outcome.is_idle or outcome.checks or mends:
        checks = [check.model_dump() for check in outcome.checks]
        drift = outcome.drift and outcome.drift.model_dump()
        _record(workspace, "run", outcome.summary(), {"checks": checks, "drift": drift})
    outcome.alarms = assess(workspace, thorough=not outcome.is_idle).alarms
    Alerts(workspace).post(outcome.alarms)
    return outcome


def report_failed_promotion(workspace: Workspace, model: Kind, text: str) -> None:
    """Whoever asked for it may have left. One that was killed has left its own trace."""
    if not workspace.killed():
        with suppress(ChronoRecError):
            workspace.ledger.notes.add("promotion failed", text, model=model)
    Alerts(workspace).post(assess(workspace).alarms)


def describe_failure(error: BaseException) -> str:
    """One line. A stage's traceback ends with its cause."""
    if not isinstance(error, Exception):
        return "It was interrupted."
    first, *others = str(error).strip().splitlines() or [type(error).__name__]
    return f"{first.removesuffix('Traceback (most recent call last):')}{''.join(others[-1:])}"


def _report_failure(workspace: Workspace, error: BaseException) -> None:
    text, now = describe_failure(error), datetime.now(UTC)
    note = Note(kind="run failed", who=current_user(), at=now, text=text, details={})
    if isinstance(error, BrokenFeedError):
        note.kind, note.details = "data refused", {"checks": [c.model_dump() for c in error.checks]}
    with suppress(OSError):
        try:
            _record(workspace, note.kind, text, note.details)
        except ChronoRecError:
            workspace.remember(unrecorded_run=note.model_dump(mode="json"))
    others = [alarm for alarm in assess(workspace).alarms if alarm.name != LAST_RUN]
    Alerts(workspace).post([run_check(note), *others])


def _record(workspace: Workspace, kind: NoteKind, text: str, details: dict[str, Any]) -> None:
    workspace.ledger.notes.add(kind, text, **details)
    if workspace.state().get("unrecorded_run"):
        workspace.remember(unrecorded_run=None)
