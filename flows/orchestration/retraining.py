"""The Prefect flows: run the DVC graph, then track, register and promote."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from ...components.kinds import KINDS, Kind
from ...registry.aliases import mirror_aliases
from ...registry.mlflow_store import MlflowStore
from ...registry.promotion import consider, is_settled
from ...registry.records import Decision, Trial, Version
from ...registry.tracking import track_trial
from ..execution.environment import cores_for_run
from ..pipeline.data_checks import check_data
from ..pipeline.data_versions import keep_data_versions
from ..pipeline.graph import open_pipeline
from ..pipeline.new_defaults import hold_back_if_worse
from ..pipeline.plan import Plan
from ..pipeline.trials import read_trial
from ..releases.outcome import RunOutcome
from ..releases.registering import version_of
from ..workspace.folder import Workspace
from .stage_tasks import Future, StageTasks, wait_until_recorded


@flow(name="chronorec-run", persist_result=False)
def retrain(root: Path, accept_data: str | None) -> RunOutcome:
    """For each model, the variant that is best on validation goes to the gate.

    If it is refused, the champion's settings go forward on the new data instead.
    """
    with _start(Workspace(root), accept_data) as run:
        choices = []
        for model in KINDS:
            tracked, own = run.evaluate(model), run.params.variant_names(model)
            if own:
                choices.append(run.stages.start(_choose, model, [tracked[name] for name in own]))
            if len(own) == 1:  # it is the best whatever its evaluation says
                run.stages.submit(_refresh_stage(model, own[0]))
        for done in run.stages.finished():
            if done in choices:
                best = done.result()
                run.stages.submit(_refresh_stage(best.model, best.variant), done)
        for best in (choice.result() for choice in choices):
            champion = run.ledger.champion(best.model)
            if run.put_forward(best) or not champion or best.settings == champion.trial.settings:
                continue
            trials = (tracked.result() for tracked in run.tracked[best.model].values())
            if same := next((t for t in trials if t.settings == champion.trial.settings), None):
                hold_back_if_worse(run.workspace, best, champion.trial, run.outcome.decisions[-1])
                run.put_forward(same)
    return run.outcome


@flow(name="chronorec-promote", persist_result=False)
def promote_variant(
    root: Path, model: Kind, variant: str, reason: str | None, force: bool, seen: int | None
) -> RunOutcome:
    with _start(Workspace(root), None) as run:
        tracked = run.evaluate(model)
        run.stages.wait()
        registered = run.register(tracked[variant].result())
        if run.ledger.champion(model) != registered:
            _gate(run, registered, by_hand=True, reason=reason, force=force, seen=seen)
    return run.outcome


def _refresh_stage(model: Kind, variant: str) -> str:
    return f"refresh_{model}@{variant}"


@contextmanager
def _start(workspace: Workspace, accept_data: str | None) -> Iterator["_Run"]:
    """No stage after `ingest` starts until the data has passed its checks."""
    workers, threads = cores_for_run(workspace)
    with open_pipeline(workspace, threads) as pipeline:
        stages = StageTasks(pipeline, workers)
        run = _Run(workspace, stages)
        with stages.stopping_on_failure():
            ingested = [stages.submit("ingest")]
            stages.futures["ingest"] = stages.start(_check_data, run, accept_data, after=ingested)
            stages.wait()
            yield run
    run.outcome.ran = pipeline.graph.in_order(stages.ran)
    wait_until_recorded(_finish(run, return_state=True))


class _Run:
    def __init__(self, workspace: Workspace, stages: StageTasks) -> None:
        self.workspace, self.ledger, self.params = workspace, workspace.ledger, workspace.params()
        self.stages, self.outcome, self.started = stages, RunOutcome(), datetime.now(UTC)
        # Some of MLflow's calls go through its global settings.
        self.store, self.store_lock = MlflowStore(workspace.root), threading.Lock()
        self.tracked: dict[Kind, dict[str, Future]] = {}
        """The trials to come, by variant."""

    def evaluate(self, model: Kind) -> dict[str, Future]:
        plan, self.tracked[model] = Plan.read(self.workspace), {}
        for name in plan.variants(model):
            evaluated = [self.stages.submit(f"evaluate_{model}@{name}")]
            tracking = self.stages.start(_track, self, model, name, plan, after=evaluated)
            self.tracked[model][name] = tracking
        return self.tracked[model]

    def put_forward(self, trial: Trial) -> bool:
        """False if the gate refuses it."""
        version = self.register(trial)
        if is_settled(version, self.ledger, self.params.gate):
            return True
        return _gate(self, version, by_hand=False).outcome != "refused"

    def register(self, trial: Trial) -> Version:
        refreshed = self.stages.submit(_refresh_stage(trial.model, trial.variant))
        self.stages.wait()
        return _register(
            self, trial, wait_for=[refreshed, self.tracked[trial.model][trial.variant]]
        )


@task(name="check data", task_run_name="check data", cache_policy=NO_CACHE)
def _check_data(run: _Run, accept: str | None) -> None:
    run.outcome.checks, run.outcome.drift = check_data(run.workspace, run.params.checks, accept)


@task(name="track", task_run_name="track {model}@{variant}", cache_policy=NO_CACHE)
def _track(run: _Run, model: Kind, variant: str, plan: Plan) -> Trial:
    trial, scores = read_trial(run.workspace, plan, model, variant)
    reports = {
        stage.partition("@")[0]: run.workspace.report(stage)
        for stage in run.stages.pipeline.graph.leading_to(f"evaluate_{model}@{variant}")
        if run.workspace.report_file(stage).exists()
    }
    with run.store_lock:
        track_trial(run.store, trial, reports)
    run.ledger.record_trial(trial, scores, run.started)
    return trial


@task(name="choose", task_run_name="choose {model}", cache_policy=NO_CACHE)
def _choose(model: Kind, trials: list[Trial]) -> Trial:
    return min(trials, key=Trial.rank)


@task(name="register", task_run_name="register {trial.model}", cache_policy=NO_CACHE)
def _register(run: _Run, trial: Trial) -> Version:
    workspace, stage = run.workspace, _refresh_stage(trial.model, trial.variant)
    bundle, reports = workspace.output(stage), {stage.partition("@")[0]: workspace.report(stage)}
    return version_of(workspace, trial, bundle, workspace.root / "dvc.lock", reports, run.outcome)


@task(name="gate", task_run_name="gate {version.model} {version.number}", cache_policy=NO_CACHE)
def _gate(run: _Run, version: Version, **asked: Any) -> Decision:
    decision = consider(version, run.ledger, run.params.gate, run.workspace.root, **asked)
    run.outcome.decisions.append(decision)
    return decision


@task(
    name="data versions and aliases",
    task_run_name="data versions and aliases",
    cache_policy=NO_CACHE,
)
def _finish(run: _Run) -> None:
    """Also catches up after a run that died between the ledger's write and these."""
    keep_data_versions(run.workspace)
    mirror_aliases(run.store, run.ledger)
