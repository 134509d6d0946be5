"""Making a version of a trial's bundle, and keeping MLflow's aliases in step."""

import logging
from pathlib import Path

from ...components.errors import ChronoRecError
from ...registry.aliases import mirror_aliases
from ...registry.bundles import repair
from ...registry.mlflow_store import MlflowStore
from ...registry.records import Trial, Version
from ...registry.tracking import StageReports, track_stages, track_trial
from ...registry.versions import fingerprint_of, register
from ..operations.verification import answers
from ..workspace.folder import Workspace
from .outcome import RunOutcome

log = logging.getLogger("chronorec")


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


def mirror_if_possible(workspace: Workspace) -> None:
    """The ledger has decided, so the command has succeeded whatever MLflow does."""
    try:
        mirror_aliases(MlflowStore(workspace.root), workspace.ledger)
    except (ChronoRecError, OSError) as error:
        log.warning("%s. The next run will bring its aliases up to date.", error)
