"""The Prefect flows: run the DVC graph, then track, register and promote."""

import logging
import time
from datetime import UTC, datetime
from pathlib import Path

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from ..components.kinds import KINDS, Kind
from ..registry.mlflow_store import MlflowStore
from ..registry.promotion import consider
from ..registry.records import Decision, Trial, Version
from ..registry.tracking import track_stages, track_trial
from ..registry.versions import fingerprint_of, mirror_aliases, register
from .outcome import RunOutcome
from .params import INCUMBENT
from .pipeline import Pipeline
from .plan import Plan
from .trials import read_trial
from .workspace import Workspace

log = logging.getLogger("chronorec")


@flow(name="chronorec-run", persist_result=False)
def retrain(root: Path) -> RunOutcome:
    """For each model, the variant that is best on validation goes to the gate.

    If it is refused, the champion's settings go forward on the new data instead.
    """
    run = _Run(root)
    for model in KINDS:
        trials = run.evaluate(model)
        contenders = [trial for trial in trials if trial.variant != INCUMBENT]
        if not contenders:
            continue
        champion = run.ledger.champion(model)
        best = max(contenders, key=lambda trial: trial.report.gain(trial.report.validation))
        if run.put_forward(best) or champion is None or best.settings == champion.trial.settings:
            continue
        if same := [trial for trial in trials if trial.settings == champion.trial.settings]:
            run.put_forward(same[0])
    return run.finish()


@flow(name="chronorec-promote", persist_result=False)
def promote_variant(
    root: Path, model: Kind, variant: str, reason: str | None, force: bool
) -> RunOutcome:
    run = _Run(root)
    trial = next(trial for trial in run.evaluate(model) if trial.variant == variant)
    version, champion = run.refresh_and_register(trial), run.ledger.champion(model)
    if champion is None or champion.number != version.number:
        run.gate(version, reason, force)
    return run.finish()


class _Run:
    """The steps of a flow. Each public one is made of Prefect tasks."""

    def __init__(self, root: Path) -> None:
        self.workspace = Workspace(root)
        self.ledger = self.workspace.ledger
        self.pipeline = Pipeline(self.workspace)
        self.store = MlflowStore(root)
        self.started = datetime.now(UTC)
        self.outcome = RunOutcome()
        self.visited: set[str] = set()
        self.run_ids: dict[str, str] = {}

    def evaluate(self, model: Kind) -> list[Trial]:
        stages = self.pipeline.named(f"evaluate_{model}@")
        self._bring_up_to_date(*stages)
        return [self._track(stage) for stage in stages]

    def put_forward(self, trial: Trial) -> bool:
        """Whether its version is promoted, now or before. A later choice of the user's stands."""
        version = self.refresh_and_register(trial)
        past = [d for d in self.ledger.decisions(trial.model) if d.version == version.number]
        if any(decision.outcome != "refused" for decision in past):
            return True
        return self.gate(version, None, False).outcome != "refused"

    def refresh_and_register(self, trial: Trial) -> Version:
        stage = f"refresh_{trial.model}@{trial.variant}"
        self._bring_up_to_date(stage)
        fingerprint = fingerprint_of(trial, self.workspace.output(stage))
        known = self.ledger.find_version(trial.model, fingerprint=fingerprint)
        return known or self._register(stage, trial)

    @task(name="gate", task_run_name="gate {version.model} {version.number}", cache_policy=NO_CACHE)
    def gate(self, version: Version, reason: str | None, force: bool) -> Decision:
        settings, root = self.workspace.params().gate, self.workspace.root
        decision = consider(version, self.ledger, settings, root, reason=reason, force=force)
        mirror_aliases(self.store, self.ledger)
        self.outcome.decisions.append(decision)
        return decision

    def finish(self) -> RunOutcome:
        mirror_aliases(self.store, self.ledger)
        return self.outcome

    def _bring_up_to_date(self, *targets: str) -> None:
        for stage in self.pipeline.leading_to(*targets):
            if stage not in self.visited:
                self.visited.add(stage)
                self._reproduce(stage)

    @task(name="stage", task_run_name="{stage}", cache_policy=NO_CACHE)
    def _reproduce(self, stage: str) -> None:
        started = time.perf_counter()
        ran = self.pipeline.reproduce(stage)
        if stage == "plan":
            return
        if ran:
            self.outcome.ran.append(stage)
        facts = self.workspace.report(stage) if ran else None
        seconds = time.perf_counter() - started
        log.info("%s is up to date", stage, extra={"step": (stage, seconds, facts)})

    @task(name="track", task_run_name="track {stage}", cache_policy=NO_CACHE)
    def _track(self, stage: str) -> Trial:
        name, variant = stage.split("@")
        model: Kind = "generator" if name == "evaluate_generator" else "ranker"
        trial, scores = read_trial(self.workspace, Plan.read(self.workspace), model, variant)
        reports = {
            upstream.split("@")[0]: self.workspace.report(upstream)
            for upstream in self.pipeline.leading_to(stage)
            if self.workspace.report_file(upstream).exists()
        }
        self.run_ids[trial.fingerprint] = track_trial(self.store, trial, reports)
        self.ledger.record_trial(trial, scores, self.started)
        return trial

    @task(name="register", task_run_name="register {stage}", cache_policy=NO_CACHE)
    def _register(self, stage: str, trial: Trial) -> Version:
        workspace, run_id = self.workspace, self.run_ids[trial.fingerprint]
        track_stages(self.store, run_id, {stage.split("@")[0]: workspace.report(stage)})
        bundle, lock = workspace.output(stage), workspace.root / "dvc.lock"
        version = register(self.store, self.ledger, trial, run_id, bundle, lock)
        self.outcome.registered.append(version)
        return version
