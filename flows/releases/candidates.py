"""What could be promoted, and what the gate would say of it."""

from ...components.check import Check
from ...components.kinds import Kind
from ...registry.gate import judge, judge_trial
from ...registry.records import Trial, Version
from ..operations.verification import answers
from ..workspace.folder import Workspace
from ..workspace.params import INCUMBENT


def candidates(workspace: Workspace, model: Kind) -> list[Version | Trial]:
    """The last run's variants, best on validation first, and then the other versions, newest first.

    A variant that has been registered stands as its version. The champion is left out.
    """
    ledger = workspace.ledger
    champion, versions = ledger.champion_number(model), ledger.versions(model)
    registered = {version.trial.fingerprint: version for version in versions}
    trials = sorted(ledger.latest_trials(model), key=Trial.rank)
    latest = [
        registered.get(trial.fingerprint, trial)
        for trial in trials
        if trial.variant != INCUMBENT or trial.fingerprint in registered
    ]
    listed = {one.number for one in latest if isinstance(one, Version)}
    older = [version for version in reversed(versions) if version.number not in listed]
    return [one for one in latest + older if isinstance(one, Trial) or one.number != champion]


def evidence_for(workspace: Workspace, candidate: Version | Trial) -> list[Check]:
    """Nothing is recorded. A variant lacks the checks that need its refresh."""
    ledger, settings = workspace.ledger, workspace.params().gate
    champion = ledger.champion(candidate.model)
    if isinstance(candidate, Trial):
        return judge_trial(candidate, champion, ledger, settings)
    return judge(
        candidate, answers(workspace, candidate), champion, ledger, settings, workspace.root
    )
