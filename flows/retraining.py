"""The Prefect flows: run the DVC graph, then track, register and promote."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from ..components.kinds import KINDS, Kind
from ..registry.aliases import mirror_aliases
from ..registry.bundles import repair
from ..registry.mlflow_store import MlflowStore
from ..registry.promotion import consider
from ..registry.records import Decision, Trial, Version
from ..registry.tracking import track_stages, track_trial
from ..registry.versions import fingerprint_of, register
from .data_checks import check_data
from .outcome import RunOutcome
from .params import Params
from .pins import pin_data
from .pipeline import open_pipeline
from .plan import Plan
from .scheduler import Job, Scheduler, wait_until_recorded
from .stage_environment import cores_for_run
from .trials import read_trial
from .verification import answers
from .workspace import Workspace


@flow(name="chronorec-run", persist_result=False)
def retrain(root: Path, accept_data: str | None) -> RunOutcome:
    """For each model, the variant that is best on validation goes to the gate.

    If it is refused, the champion's settings go forward on the new data instead.
    """
    with _start(Workspace(root)) as run:
        _check_data(run, accept_data)
        run.scheduler.interleave(*map(run.evaluate_and_refresh, KINDS))
        for best in filter(None, map(run.best, KINDS)):
            champion = run.ledger.champion(best.model)
            if run.put_forward(best) or not champion or best.settings == champion.trial.settings:
                continue
            trials = run.trials[best.model]
            if same := [one for one in trials if one.settings == champion.trial.settings]:
                run.put_forward(same[0])
    return run.outcome


@flow(name="chronorec-promote", persist_result=False)
def promote_variant(
    root: Path, model: Kind, variant: str, reason: str | None, force: bool, seen: int | None
) -> RunOutcome:
    with _start(Workspace(root)) as run:
        _check_data(run, None)
        run.scheduler.interleave(run.evaluate(model))
        trial = next(trial for trial in run.trials[model] if trial.variant == variant)
        version = run.refresh_and_register(trial)
        if run.ledger.champion(model) != version:
            _gate(run, version, by_hand=True, reason=reason, force=force, seen=seen)
    return run.outcome


def _refresh_stage(model: Kind, variant: str) -> str:
    return f"refresh_{model}@{variant}"


@contextmanager
def _start(workspace: Workspace) -> Iterator["_Run"]:
    params, (workers, threads) = workspace.params(), cores_for_run(workspace)
    with open_pipeline(workspace, threads) as pipeline:
        run = _Run(workspace, params, Scheduler(pipeline, workers))
        run.scheduler.bring_up_to_date("ingest")
        yield run
    run.outcome.ran = pipeline.in_order(run.scheduler.ran)
    wait_until_recorded(_finish(run, return_state=True))


class _Run:
    def __init__(self, workspace: Workspace, params: Params, scheduler: Scheduler) -> None:
        self.workspace, self.ledger, self.scheduler = workspace, workspace.ledger, scheduler
        self.params = params
        self.store = MlflowStore(workspace.root)
        self.started = datetime.now(UTC)
        self.outcome = RunOutcome()
        self.trials: dict[Kind, list[Trial]] = {}
        self.run_ids: dict[str, str] = {}

    def evaluate(self, model: Kind, *beside: str) -> Job:
        yield [*self.scheduler.pipeline.named(f"evaluate_{model}@"), *beside]
        plan = Plan.read(self.workspace)
        self.trials[model] = [_track(self, model, name, plan) for name in plan.variants(model)]

    def evaluate_and_refresh(self, model: Kind) -> Job:
        own = self.params.variant_names(model)
        # A lone variant is the best whatever its evaluation says, so its refresh need not wait.
        yield from self.evaluate(model, *([_refresh_stage(model, own[0])] if len(own) == 1 else []))
        if best := self.best(model):
            yield [_refresh_stage(model, best.variant)]

    def best(self, model: Kind) -> Trial | None:
        own = self.params.variant_names(model)
        contenders = (trial for trial in self.trials[model] if trial.variant in own)
        return min(contenders, key=Trial.rank, default=None)

    def put_forward(self, trial: Trial) -> bool:
        """False if the gate refuses it. A version that a person replaced is not brought back."""
        version = self.refresh_and_register(trial)
        decisions, trials = (
            self.ledger.decisions(trial.model),
            self.ledger.trial_fingerprints(trial.model),
        )
        swaps = [decision for decision in decisions if decision.is_swap]
        served = [decision.version for decision in swaps]
        if version.number in served and (version.number == served[-1] or swaps[-1].by_hand):
            return True
        # By its trial, since a version that was freed would come back under a new number.
        rolled_back = {
            trials[d.previous] for d in swaps if d.outcome == "rolled back" and d.previous
        }
        if version.trial.fingerprint in rolled_back:
            return True
        if (
            self.params.gate.mode == "manual"
            and decisions
            and decisions[-1].outcome == "proposed"
            and decisions[-1].version == version.number
        ):
            return True
        return _gate(self, version, by_hand=False).outcome != "refused"

    def refresh_and_register(self, trial: Trial) -> Version:
        stage = _refresh_stage(trial.model, trial.variant)
        self.scheduler.bring_up_to_date(stage)
        fingerprint = fingerprint_of(trial, self.workspace.output(stage))
        known = self.ledger.find_version(trial.model, fingerprint=fingerprint)
        if known and not answers(self.workspace, known).passed:
            repair(self.workspace.root, known, self.workspace.output(stage))
        return known or _register(self, trial)


@task(name="check data", task_run_name="check data", cache_policy=NO_CACHE)
def _check_data(run: _Run, accept: str | None) -> None:
    run.outcome.checks, run.outcome.drift = check_data(run.workspace, run.params.checks, accept)


@task(name="gate", task_run_name="gate {version.model} {version.number}", cache_policy=NO_CACHE)
def _gate(run: _Run, version: Version, **asked: Any) -> Decision:
    decision = consider(version, run.ledger, run.params.gate, run.workspace.root, **asked)
    run.outcome.decisions.append(decision)
    return decision


@task(name="pins and aliases", task_run_name="pins and aliases", cache_policy=NO_CACHE)
def _finish(run: _Run) -> None:
    """Also catches up after a run that died between the ledger's write and these."""
    pin_data(run.workspace)
    mirror_aliases(run.store, run.ledger)


@task(name="track", task_run_name="track {model}@{variant}", cache_policy=NO_CACHE)
def _track(run: _Run, model: Kind, variant: str, plan: Plan) -> Trial:
    trial, scores = read_trial(run.workspace, plan, model, variant)
    reports = {
        stage.partition("@")[0]: run.workspace.report(stage)
        for stage in run.scheduler.pipeline.leading_to(f"evaluate_{model}@{variant}")
        if run.workspace.report_file(stage).exists()
    }
    run.run_ids[trial.fingerprint] = track_trial(run.store, trial, reports)
    run.ledger.record_trial(trial, scores, run.started)
    return trial


@task(name="register", task_run_name="register {trial.model}", cache_policy=NO_CACHE)
def _register(run: _Run, trial: Trial) -> Version:
    workspace, run_id = run.workspace, run.run_ids[trial.fingerprint]
    stage = _refresh_stage(trial.model, trial.variant)
    track_stages(run.store, run_id, {stage.partition("@")[0]: workspace.report(stage)})
    bundle, lock = workspace.output(stage), workspace.root / "dvc.lock"
    version = register(run.store, run.ledger, trial, run_id, bundle, lock)
    run.outcome.registered.append(version)
    return version
