"""Stored models and their logs, kept in memory for a person who is looking through them."""

from functools import lru_cache
from pathlib import Path

from ...components.answering.bundle import HISTORIES
from ...components.answering.predictor import Predictor
from ...components.data.dataset import Dataset
from ...components.generator.networks.building import load_network
from ...components.insight.id_survey import IdSurvey
from ...components.insight.stored_log import stored_log
from ...registry.bundles import local_bundle
from ...registry.loading import load_in_workspace
from ...registry.records import Trial, Version
from ..pipeline.plan import Plan
from ..workspace.folder import Workspace


def predictor_of(workspace: Workspace, version: Version) -> Predictor:
    return _predictor(workspace, *_bundle(workspace, version), version.number)


def log_of(workspace: Workspace, version: Version) -> Dataset:
    return _log(*_bundle(workspace, version))


def survey_of(workspace: Workspace, source: Version | Trial) -> IdSurvey:
    """Of a version, or of one of `variants_on_disk`."""
    if isinstance(source, Version):
        return _version_survey(*_bundle(workspace, source))
    return _variant_survey(workspace, source.variant, source.fingerprint)


def variants_on_disk(workspace: Workspace) -> list[Trial]:
    """The generator variants with semantic IDs whose stage outputs are those of their trials."""
    if workspace.is_busy() or not workspace.plan_file.exists():
        return []
    inputs = Plan.read(workspace).inputs_hash("generator")
    return [
        trial
        for trial in workspace.ledger.latest_trials("generator")
        if trial.codebook
        and trial.inputs_hash == inputs
        and workspace.report_file(f"generator@{trial.variant}").exists()
    ]


def _bundle(workspace: Workspace, version: Version) -> tuple[Path, int]:
    """With the time of its histories, so that what `forget` has purged leaves the caches too."""
    folder = local_bundle(workspace.root, workspace.ledger, version)
    return folder, (folder / HISTORIES).stat().st_mtime_ns


@lru_cache(maxsize=4)
def _predictor(workspace: Workspace, folder: Path, _changed: int, number: int) -> Predictor:
    return load_in_workspace(workspace.root, workspace.ledger, folder, number)


@lru_cache(maxsize=2)
def _log(folder: Path, _changed: int) -> Dataset:
    return stored_log(folder)


@lru_cache(maxsize=2)
def _version_survey(folder: Path, changed: int) -> IdSurvey:
    return IdSurvey.of(load_network(folder), _log(folder, changed))


@lru_cache(maxsize=2)
def _variant_survey(workspace: Workspace, variant: str, _fingerprint: str) -> IdSurvey:
    log = Dataset.load(workspace.output("split") / "known")
    return IdSurvey.of(load_network(workspace.output(f"generator@{variant}")), log)
