"""Starting, stopping and reading A/B tests."""

import re
from datetime import UTC, datetime

from pydantic import BaseModel

from ...components.errors import ChronoRecError
from ...components.evaluation.online import OnlineReport, analyse
from ...components.kinds import Kind, require_kind
from ...registry.gate import loads_and_answers
from ...registry.records import Experiment
from ..serving.loading import require_version
from ..workspace.folder import PathName, Workspace


class ExperimentReport(BaseModel):
    experiment: Experiment
    results: OnlineReport


def start_experiment(
    workspace: PathName,
    name: str,
    model: Kind,
    treatment: int,
    *,
    control: int | None = None,
    shares: tuple[float, float] = (0.2, 0.2),
) -> Experiment:
    """The control defaults to the champion. `shares` are the control's and the treatment's."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,59}", name, re.ASCII):
        raise ChronoRecError("A test's name is up to 60 letters, digits, dots, - or _.")
    if not (all(share > 0 for share in shares) and sum(shares) <= 1 + 1e-9):
        raise ChronoRecError("Each arm needs a share above 0, and together at most all the users.")
    opened, model = Workspace.open(workspace), require_kind(model)
    # Locked, so that `gc` cannot free a version between the check and the start.
    with opened.locked():
        versions = [require_version(opened, model, number) for number in (control, treatment)]
        for version in versions:
            if not (check := loads_and_answers(version, opened.ledger, opened.root)).passed:
                raise ChronoRecError(f"Version {version.number} cannot be tested: {check.detail}.")
        test = Experiment(
            name=name,
            model=model,
            control=versions[0].number,
            treatment=versions[1].number,
            control_share=shares[0],
            treatment_share=shares[1],
            started_at=datetime.now(UTC),
        )
        opened.ledger.experiments.start(test)
    arms = f"{model} version {test.treatment} against {test.control}"
    opened.ledger.notes.add("test", f"{name} started: {arms}")
    return test


def stop_experiment(workspace: PathName, name: str) -> bool:
    """False if it had stopped already. Everyone then gets the champion."""
    opened = Workspace.open(workspace)
    _require(opened, name)
    if stopped := opened.ledger.experiments.stop(name):
        opened.ledger.notes.add("test", f"{name} stopped")
    return stopped


def experiments(workspace: PathName = ".") -> list[Experiment]:
    """Oldest first."""
    return Workspace.open(workspace).ledger.experiments.all()


def experiment_report(workspace: PathName, name: str) -> ExperimentReport:
    opened = Workspace.open(workspace)
    test = _require(opened, name)
    users = opened.ledger.experiments.users(test)
    return ExperimentReport(experiment=test, results=analyse(users, test.shares))


def _require(workspace: Workspace, name: str) -> Experiment:
    tests = {test.name: test for test in workspace.ledger.experiments.all()}
    if name not in tests:
        raise ChronoRecError(f"There is no test {name!r}. There are: {', '.join(tests) or 'none'}.")
    return tests[name]
