"""Recording how a run ended, and raising what needs a person."""

from collections.abc import Callable
from contextlib import suppress

from ..components.errors import ChronoRecError
from .alerts import alert
from .data_checks import BrokenFeedError
from .health import freshness
from .locks import BusyError
from .outcome import RunOutcome
from .workspace import Workspace


def overseen(workspace: Workspace, run: Callable[[], RunOutcome]) -> RunOutcome:
    try:
        outcome = run()
    except BusyError:
        raise
    except Exception as error:
        _report_failure(workspace, error)
        raise
    if not outcome.is_idle or outcome.checks:
        checks = [check.model_dump() for check in outcome.checks]
        drift = outcome.drift and outcome.drift.model_dump()
        workspace.ledger.notes.add("run", outcome.summary(), checks=checks, drift=drift)
    for decision in outcome.decisions:
        if not decision.is_swap:
            name = f"{decision.model} version {decision.version}"
            alert(workspace, decision.outcome, f"{name} was {decision.outcome}: {decision.reason}")
    outcome.alarms = [check for check in freshness(workspace) if not check.passed]
    for alarm in outcome.alarms:
        alert(workspace, "alarm", alarm.detail, subject=alarm.name)
    return outcome


def describe_failure(error: BaseException) -> str:
    """One line. A stage's traceback ends with its cause."""
    first, *others = str(error).strip().splitlines() or [type(error).__name__]
    return f"{first.removesuffix('Traceback (most recent call last):')}{''.join(others[-1:])}"


def _report_failure(workspace: Workspace, error: Exception) -> None:
    text, subject = describe_failure(error), None
    with suppress(ChronoRecError):
        if isinstance(error, BrokenFeedError):
            subject = ", ".join(check.name for check in error.checks if not check.passed)
            checks = [check.model_dump() for check in error.checks]
            workspace.ledger.notes.add("data refused", text, checks=checks)
        else:
            workspace.ledger.notes.add("run failed", text)
    alert(workspace, "data refused" if subject else "run failed", text, subject)
