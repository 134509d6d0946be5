"""The Prefect flows: run the DVC graph, then track, register and promote."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from ..components.cores import usable_cores
from ..components.kinds import KINDS, Kind
from ..registry.mlflow_store import MlflowStore
from ..registry.promotion import consider
from ..registry.records import Decision, Trial, Version
from ..registry.tracking import track_stages, track_trial
from ..registry.versions import fingerprint_of, mirror_aliases, register
from .outcome import RunOutcome
from .params import Params, read_yaml
from .pipeline import open_pipeline
from .plan import Plan
from .scheduler import Scheduler, wait_until_recorded
from .trials import read_trial
from .workspace import Workspace


@flow(name="chronorec-run", persist_result=False)
def retrain(root: Path) -> RunOutcome:
    """For each model, the variant that is best on validation goes to the gate.

    If it is refused, the champion's settings go forward on the new data instead.
    """
    with _start(Workspace(root)) as run:
        trials = run.evaluate(*KINDS)
        own = {model: run.params.variant_names(model) for model in KINDS}
        chosen = [
            max(contenders, key=lambda trial: trial.report.gain(trial.report.validation))
            for model in KINDS
            if (contenders := [trial for trial in trials[model] if trial.variant in own[model]])
        ]
        run.scheduler.bring_up_to_date(*map(_refresh_stage, chosen))
        for best in chosen:
            champion = run.ledger.champion(best.model)
            if run.put_forward(best) or not champion or best.settings == champion.trial.settings:
                continue
            if same := [
                one for one in trials[best.model] if one.settings == champion.trial.settings
            ]:
                run.put_forward(same[0])
    return run.outcome


@flow(name="chronorec-promote", persist_result=False)
def promote_variant(
    root: Path, model: Kind, variant: str, reason: str | None, force: bool
) -> RunOutcome:
    with _start(Workspace(root)) as run:
        trial = next(trial for trial in run.evaluate(model)[model] if trial.variant == variant)
        version = run.refresh_and_register(trial)
        if run.ledger.champion(model) != version:
            _gate(run, version, by_hand=True, reason=reason, force=force)
    return run.outcome


def _refresh_stage(trial: Trial) -> str:
    return f"refresh_{trial.model}@{trial.variant}"


@contextmanager
def _start(workspace: Workspace) -> Iterator["_Run"]:
    params, cores = workspace.params(), usable_cores()
    extra = read_yaml(workspace.extra_variants_file).values()
    n_variants = len(params.generators) + len(params.rankers) + sum(map(len, extra))
    workers = params.workers or min(cores, n_variants)
    # Fixed for the whole run: a thread count that followed the load would change the rounding.
    with open_pipeline(workspace, threads=max(1, cores // workers)) as pipeline:
        run = _Run(workspace, params, Scheduler(pipeline, workers))
        yield run
    wait_until_recorded(_mirror_aliases(run, return_state=True))


class _Run:
    def __init__(self, workspace: Workspace, params: Params, scheduler: Scheduler) -> None:
        self.workspace, self.ledger, self.scheduler = workspace, workspace.ledger, scheduler
        self.params = params
        self.store = MlflowStore(workspace.root)
        self.started = datetime.now(UTC)
        self.outcome = RunOutcome(ran=scheduler.ran)
        self.run_ids: dict[str, str] = {}

    def evaluate(self, *models: Kind) -> dict[Kind, list[Trial]]:
        pipeline = self.scheduler.pipeline
        stages = {model: pipeline.named(f"evaluate_{model}@") for model in models}
        self.scheduler.bring_up_to_date(*(stage for model in models for stage in stages[model]))
        plan = Plan.read(self.workspace)
        return {
            model: [_track(self, model, variant, plan) for variant in plan.variants(model)]
            for model in models
        }

    def put_forward(self, trial: Trial) -> bool:
        """False if the gate refuses it. A version that a person replaced is not brought back."""
        version = self.refresh_and_register(trial)
        swaps = [d for d in self.ledger.decisions(trial.model) if d.outcome != "refused"]
        served = [decision.version for decision in swaps]
        if version.number in served and (version.number == served[-1] or swaps[-1].by_hand):
            return True
        return _gate(self, version, by_hand=False).outcome != "refused"

    def refresh_and_register(self, trial: Trial) -> Version:
        stage = _refresh_stage(trial)
        self.scheduler.bring_up_to_date(stage)
        fingerprint = fingerprint_of(trial, self.workspace.output(stage))
        known = self.ledger.find_version(trial.model, fingerprint=fingerprint)
        return known or _register(self, trial)


@task(name="gate", task_run_name="gate {version.model} {version.number}", cache_policy=NO_CACHE)
def _gate(
    run: _Run, version: Version, *, by_hand: bool, reason: str | None = None, force: bool = False
) -> Decision:
    settings, root = run.params.gate, run.workspace.root
    decision = consider(
        version, run.ledger, settings, root, by_hand=by_hand, reason=reason, force=force
    )
    mirror_aliases(run.store, run.ledger)
    run.outcome.decisions.append(decision)
    return decision


@task(name="aliases", task_run_name="aliases", cache_policy=NO_CACHE)
def _mirror_aliases(run: _Run) -> None:
    """Also catches up after a run that died between the ledger's write and MLflow's."""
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
    stage = _refresh_stage(trial)
    track_stages(run.store, run_id, {stage.partition("@")[0]: workspace.report(stage)})
    bundle, lock = workspace.output(stage), workspace.root / "dvc.lock"
    version = register(run.store, run.ledger, trial, run_id, bundle, lock)
    run.outcome.registered.append(version)
    return version
