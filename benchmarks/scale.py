"""How time and memory grow with simulated logs and catalogues. Each training is one epoch."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from chronorec.components.data.dataset import Dataset
from chronorec.components.data.ingest import ingest
from chronorec.components.data.settings import DataSettings, SplitSettings
from chronorec.components.data.split import split_global_time
from chronorec.flows.execution.environment import stage_environment
from chronorec.flows.workspace.folder import Workspace
from chronorec.flows.workspace.params import read_yaml, to_yaml
from ingest import ROLES, measure, write_log

import chronorec

SIZES = {"small": (100_000, 10_000), "events": (1_000_000, 10_000), "items": (1_000_000, 1_000_000)}
_WIDTH, _ITEMS_A_TOPIC, _EVENTS_A_USER = 64, 200, 10


def write_shop(folder: Path, n_events: int, n_items: int) -> None:
    """Items have vectors near their topic's. A user mostly keeps to a topic and its favourites."""
    random, n_topics = np.random.default_rng(0), n_items // _ITEMS_A_TOPIC
    vectors = random.standard_normal((n_topics, _WIDTH), np.float32).repeat(_ITEMS_A_TOPIC, 0)
    vectors += 0.7 * random.standard_normal(vectors.shape, np.float32)
    pl.DataFrame({"item_id": range(n_items), "vector": vectors}).write_parquet(
        folder / "items.parquet"
    )

    def skewed(most: int, size: int) -> np.ndarray:
        return (most * random.random(size) ** 3).astype(int)

    user = random.integers(n_events // _EVENTS_A_USER, size=n_events)
    own_topic = skewed(n_topics, n_events // _EVENTS_A_USER)[user]
    topic = np.where(random.random(n_events) < 0.7, own_topic, skewed(n_topics, n_events))
    columns = {
        "user_id": user,
        "item_id": topic * _ITEMS_A_TOPIC + skewed(_ITEMS_A_TOPIC, n_events),
        "timestamp": 1_700_000_000 + random.integers(90 * 86_400, size=n_events),
    }
    pl.DataFrame(columns).write_parquet(folder / "events.parquet")


def make_workspace(folder: Path, size: str) -> None:
    folder.mkdir()
    write_shop(folder, *SIZES[size])
    files = folder / "events.parquet", folder / "items.parquet"
    params = (
        chronorec.init(folder / "workspace", *files, vector_col="vector").workspace / "params.yaml"
    )
    once = {"max_epochs": 1, "refresh_epochs": 1}
    models = {"generators": {"hybrid": once}, "rankers": {"dte": once}}
    models["evaluation"] = {"max_targets": 5000}
    params.write_text(to_yaml(read_yaml(params) | models))


def whole_run(folder: Path, size: str) -> None:
    measure(make_workspace, folder, size)
    root = folder / "workspace"
    command = [sys.executable, "-P", "-m", "chronorec", "run"]
    run = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(run.pid, 0)
    assert status == 0, "the run failed"
    seconds = usage.ru_utime + usage.ru_stime
    stages = {
        file.stem: json.loads(file.read_bytes())["seconds"]
        for file in (root / "artifacts/reports").glob("*.json")
    }
    events, items = SIZES[size]
    largest = f"with {usage.ru_maxrss / 1e6:.1f} GB in the largest process"
    print(f"{events:,} events and {items:,} items: {seconds:.0f} s of CPU time, {largest}")
    print(" ", dict(sorted(stages.items(), key=lambda stage: -stage[1])), flush=True)
    measure(requests, root)


def requests(root: Path) -> None:
    import torch

    torch.set_num_threads(1)  # as the server has it
    predictor = chronorec.load(root, "generator")
    users, lists = list(predictor.lookup.spans)[:200], []
    for model in (predictor.model, replace(predictor.model, index=None))[
        : 1 + bool(predictor.model.index)
    ]:
        predictor.model, seconds = model, []
        lists.append([])
        for user in users:
            started = time.process_time()
            lists[-1].append(
                {one["item_id"] for one in predictor.answer([{"user_id": user}])[0]["items"]}
            )
            seconds.append(time.process_time() - started)
        way = "by the index" if model.index else "scoring every item"
        print(f"  one request, {way}: {1000 * statistics.median(seconds):.1f} ms", flush=True)
    if len(lists) == 2:
        shared = statistics.mean(len(ours & exact) / 10 for ours, exact in zip(*lists, strict=True))
        print(f"  their top tens share {shared:.1%}", flush=True)


def split_impressions(folder: Path, n_events: int) -> None:
    write_log(file := folder / "log.parquet", n_events)
    settings = DataSettings(events=[str(file)], **ROLES)
    log = ingest(settings)
    data = split_global_time(log.events, log.catalog, settings, SplitSettings())
    data.before(data.info.test_start).save(folder)


def train_one_epoch(folder: Path) -> None:
    """As the stage `ranker` does it, with its checkpoints."""
    from chronorec.components.ranker.settings import RankerSettings
    from chronorec.components.ranker.training import train_ranker
    from chronorec.components.training.checkpoint import Checkpoint

    saved = Checkpoint(folder / "checkpoint", str)
    train_ranker(Dataset.load(folder), RankerSettings(max_epochs=1), 0, None, saved)[0].save(folder)
    saved.file.unlink(missing_ok=True)
    print(f"The ranker's epoch took {time.process_time():.0f} s of CPU time.", flush=True)


def ranker_epoch(folder: Path, n_events: int) -> None:
    folder.mkdir()
    measure(split_impressions, folder, n_events)
    os.environ.update(stage_environment(Workspace(folder), threads=1))
    memory = measure(train_one_epoch, folder)[1]
    print(f"On {n_events:,} impressions, its peak memory was {memory:.1f} GB.", flush=True)


def main() -> None:
    parts = [*SIZES, "epoch"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="new, for the logs and workspaces")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    for part in options.only:
        folder = options.folder.resolve() / part
        whole_run(folder, part) if part in SIZES else ranker_epoch(folder, 12_000_000)


if __name__ == "__main__":
    main()
