"""`doctor`: whether a workspace that runs unattended needs a person."""

from datetime import datetime

from pydantic import BaseModel

from ..components.check import Check
from ..components.data.times import now_micros, to_micros
from ..components.kinds import KINDS
from ..components.monitoring.alarms import champion_is_fresh, feed_is_current
from ..registry.records import Note
from .workspace import PathName, Workspace


class Health(BaseModel):
    checks: list[Check]
    last_run: Note | None
    """Its details hold the data checks and the drift."""

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def doctor(workspace: PathName = ".") -> Health:
    opened = Workspace.open(workspace)
    ledger, params, checks = opened.ledger, opened.params(), freshness(opened)
    for model in KINDS:
        if params.variant_names(model) and ledger.champion_number(model) is None:
            checks.append(Check(name=model, passed=False, detail=f"there is no champion {model}"))
        if (decisions := ledger.decisions(model)) and not (last := decisions[-1]).is_swap:
            detail = f"{model} version {last.version} was {last.outcome}: {last.reason}"
            checks.append(Check(name=f"{last.outcome} {model}", passed=False, detail=detail))
    if last_run := ledger.notes.last_run():
        detail = f"on {last_run.at:%Y-%m-%d at %H:%M} UTC: {last_run.text}"
        checks.append(Check(name="last run", passed=last_run.kind == "run", detail=detail))
    return Health(checks=checks, last_run=last_run)


def freshness(workspace: Workspace) -> list[Check]:
    """Of the feed as it was last read, and of each champion."""
    settings, now, feed = workspace.params().checks, now_micros(), workspace.feed()
    checks = [feed_is_current(feed, now, settings)] if feed else []
    for champion in filter(None, map(workspace.ledger.champion, KINDS)):
        through = to_micros(datetime.fromisoformat(champion.trained_through))
        checks.append(champion_is_fresh(champion.model, through, now, settings))
    return checks
