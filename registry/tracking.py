"""One MLflow run for each trial: its settings, data hash, loss curves, metrics and timings."""

import time
from collections.abc import Mapping
from typing import Any

from mlflow.entities import Metric, Param

from ..components.evaluation.report import MODEL
from ..components.settings import flatten
from .mlflow_store import MlflowStore, mlflow_faults
from .records import Trial

StageReports = Mapping[str, Mapping[str, Any]]
"""What each stage reported, by the stage's name without its variant."""


@mlflow_faults()
def track_trial(store: MlflowStore, trial: Trial, stages: StageReports) -> str:
    """The id of the trial's run. A trial that is already tracked is not tracked again."""
    client = store.client
    query = f"tags.trial = '{trial.fingerprint}' and attributes.status = 'FINISHED'"
    if found := client.search_runs([store.experiment_id], query, max_results=1):
        return str(found[0].info.run_id)
    run = client.create_run(
        store.experiment_id, tags=tags_of(trial), run_name=f"{trial.model} {trial.variant}"
    )
    run_id: str = run.info.run_id
    report = trial.report
    figures = {f"validation/{report.primary}": report.validation}
    for row, metrics in report.test.items():
        prefix = "test" if row == MODEL else f"baseline/{row}"
        figures |= {f"{prefix}/{metric}": found.value for metric, found in metrics.items()}
    settings = {**trial.settings, "seed": trial.seed, "data_hash": trial.data_hash}
    client.log_batch(
        run_id,
        metrics=[_metric(name, value) for name, value in figures.items()],
        params=[Param(name, str(value)) for name, value in flatten(settings)],
    )
    track_stages(store, run_id, stages)
    with store.as_default():
        client.log_dict(run_id, trial.model_dump(mode="json"), "trial.json")
    client.set_terminated(run_id)
    return run_id


@mlflow_faults()
def track_stages(store: MlflowStore, run_id: str, stages: StageReports) -> None:
    metrics = []
    for stage, report in stages.items():
        for name, value in flatten(report):
            if isinstance(value, int | float) and not name.startswith("feed."):
                metrics.append(_metric(f"{stage}/{name}", value))
        for epoch, losses in enumerate(report.get("curve", ()), start=1):
            known = {name: loss for name, loss in losses.items() if loss is not None}
            metrics += [_metric(f"{stage}/{name}", loss, epoch) for name, loss in known.items()]
    for first in range(0, len(metrics), 1000):  # the most that MLflow takes at once
        store.client.log_batch(run_id, metrics=metrics[first : first + 1000])


def tags_of(trial: Trial) -> dict[str, str]:
    return {
        "trial": trial.fingerprint,
        "model": trial.model,
        "variant": trial.variant,
        "seed": str(trial.seed),
        "data": "simulated" if trial.simulated else "real",
        "data_hash": trial.data_hash,
        "test_hash": trial.test_hash,
        "code_version": trial.code_version,
    }


def _metric(name: str, value: float, step: int = 0) -> Metric:
    key = name.replace("@", "_at_").replace(" ", "_")
    return Metric(key, float(value), int(time.time() * 1000), step)
