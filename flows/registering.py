"""Making a version of a trial's bundle, for a run and for added items alike."""

from pathlib import Path

from ..registry.bundles import repair
from ..registry.mlflow_store import MlflowStore
from ..registry.records import Trial, Version
from ..registry.tracking import StageReports, track_stages, track_trial
from ..registry.versions import fingerprint_of, register
from .outcome import RunOutcome
from .verification import answers
from .workspace import Workspace


def version_of(
    workspace: Workspace,
    trial: Trial,
    bundle: Path,
    dvc_lock: Path,
    reports: StageReports,
    outcome: RunOutcome,
) -> Version:
    """A new one, which the outcome notes, or the one that there is, with its files mended."""
    ledger = workspace.ledger
    if known := ledger.find_version(trial.model, fingerprint=fingerprint_of(trial, bundle)):
        if not answers(workspace, known).passed:
            repair(workspace.root, known, bundle)
        return known
    store = MlflowStore(workspace.root)
    run_id = track_trial(store, trial, {})
    track_stages(store, run_id, reports)
    outcome.registered.append(register(store, ledger, trial, run_id, bundle, dvc_lock))
    return outcome.registered[-1]
