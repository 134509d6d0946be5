"""Training many variants on a workspace's split, one to a core, without the flow."""

import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import generators
import numpy as np
import rankers
from chronorec.components.evaluation.bootstrap import UserScores, estimate
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.runtime.cores import usable_cores
from chronorec.components.runtime.files import digest, write_text
from chronorec.flows.execution.stage_process import run_stage
from chronorec.flows.pipeline.plan import Plan
from chronorec.flows.pipeline.stages import Stage
from chronorec.flows.workspace.folder import Workspace


class Job(NamedTuple):
    workspace: Path
    settings: GeneratorSettings | RankerSettings
    seed: int


def prepared(root: Path) -> Workspace:
    """With the stages that every variant needs."""
    workspace = Workspace(root.resolve())
    for stage in ("plan", "ingest", "split", "embed"):
        run_stage(workspace, stage)
    return workspace


def run_jobs(jobs: list[Job], workers: int | None = None) -> list[dict]:
    """Results are kept in each workspace, so a run that was cut short goes on where it stopped."""
    for root in dict.fromkeys(job.workspace for job in jobs):
        prepared(root)
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(workers or usable_cores(), get_context("spawn")) as pool:
        return list(pool.map(_result, jobs))


def over_seeds(root: Path, variants: dict, seeds: int, workers: int | None) -> dict[str, list]:
    """Each variant's results, one for each seed."""
    jobs = [Job(root.resolve(), one, seed) for seed in range(seeds) for one in variants.values()]
    results = run_jobs(jobs, workers)
    return {name: results[place :: len(variants)] for place, name in enumerate(variants)}


def pooled(parts: list[UserScores]) -> UserScores:
    """Each seed simulates its own users, so their scores are put side by side."""
    return UserScores(
        *(np.concatenate([vars(part)[name] for part in parts]) for name in ("total", "weight"))
    )


def describe_difference(gain: UserScores, scale: int = 100) -> str:
    (found,) = estimate([gain])
    verdict = "better" if found.low > 0 else "worse" if found.high < 0 else "within noise"
    value, low, high = (scale * figure for figure in (found.value, found.low, found.high))
    return f"{value:+.2f} ({low:+.2f} to {high:+.2f}), {verdict}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def _result(job: Job) -> dict:
    workspace, is_ranker = Workspace(job.workspace), isinstance(job.settings, RankerSettings)
    plan = Plan.read(workspace)
    inputs = plan.inputs_hash("ranker" if is_ranker else "generator")
    folder = job.workspace / "experiments" / digest(inputs, job.settings.model_dump(), job.seed)
    file = folder / "result.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        started, stage = time.perf_counter(), Stage(workspace, plan, "", "", folder)
        found = (rankers if is_ranker else generators).train_and_test(stage, job.settings, job.seed)
        write_text(file, json.dumps(found | {"seconds": time.perf_counter() - started}))
    return json.loads(file.read_text())
