"""Training many generator variants on a workspace's split, one to a core, without the flow."""

import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from chronorec.components.codebook.content import Content
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.cores import usable_cores
from chronorec.components.data.dataset import Dataset
from chronorec.components.evaluation.bootstrap import UserScores, estimate
from chronorec.components.evaluation.metrics import hit, ndcg, ranks_of
from chronorec.components.files import digest
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.components.generator.targets import Targets
from chronorec.components.generator.training import train_generator, with_counts_of
from chronorec.flows.plan import Plan
from chronorec.flows.stage import run_stage
from chronorec.flows.workspace import Workspace

METRICS = {
    f"{name}@{k}": (metric, k) for k in (3, 5, 10) for name, metric in (("HR", hit), ("NDCG", ndcg))
}


class Job(NamedTuple):
    workspace: Path
    settings: GeneratorSettings
    seed: int


def run_jobs(jobs: list[Job], workers: int | None = None) -> list[dict]:
    """Results are kept in each workspace, so a run that was cut short goes on where it stopped."""
    for root in dict.fromkeys(job.workspace for job in jobs):
        for stage in ("plan", "ingest", "split", "embed"):
            run_stage(Workspace(root), stage)
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(workers or usable_cores(), get_context("spawn")) as pool:
        return list(pool.map(_result, jobs))


def scores(results: list[dict], metric: str) -> UserScores:
    """The mean over seeds of each target's figure. The results share their test targets."""
    measure, k = METRICS[metric]
    values = np.mean([measure(np.array(result["ranks"]), k) for result in results], axis=0)
    return UserScores.of(np.array(results[0]["users"]), values, np.ones(len(values)))


def describe_difference(difference: UserScores) -> str:
    (found,) = estimate([difference])
    verdict = "better" if found.low > 0 else "worse" if found.high < 0 else "within noise"
    return (
        f"{100 * found.value:+.2f} ({100 * found.low:+.2f} to {100 * found.high:+.2f}), {verdict}"
    )


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def _result(job: Job) -> dict:
    workspace = Workspace(job.workspace)
    inputs = Plan.read(workspace).inputs_hash("generator")
    file = (
        job.workspace
        / "experiments"
        / f"{digest(inputs, job.settings.model_dump(), job.seed)}.json"
    )
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(_train_and_test(workspace, job)))
    return json.loads(file.read_text())


def _train_and_test(workspace: Workspace, job: Job) -> dict:
    started = time.perf_counter()
    data, content = (
        Dataset.load(workspace.output("split") / "all"),
        Content.load(workspace.output("embed")),
    )
    train = data.before(data.info.validation_start)
    codebook, health = fit_codebook(train, content.vectors, job.settings.codebook, job.seed)
    generator, curve = train_generator(data, content, codebook, job.settings, job.seed)
    targets = Targets.since(data, data.info.test_start, most=50_000)
    generator = with_counts_of(generator, data.before(data.info.test_start))
    return {
        "ranks": ranks_of(targets.item, generator.recommend(targets.queries, 10)[0]).tolist(),
        "users": np.unique(data.user[targets.rows], return_inverse=True)[1].tolist(),
        "health": health.model_dump(),
        "epochs": len(curve),
        "seconds": time.perf_counter() - started,
    }
