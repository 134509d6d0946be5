"""Small settings and helpers that several test modules share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.data.histories import Events, Queries
from chronorec.components.data.ingest import ingest
from chronorec.components.data.settings import DataSettings, SplitSettings
from chronorec.components.data.split import split_global_time
from chronorec.components.data.times import HOUR
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.components.generator.training.fitting import train_generator
from chronorec.flows.workspace.params import read_yaml, to_yaml

import chronorec

REPOSITORY = Path(__file__).parents[1]
CHRONOREC = Path(sys.executable).with_name("chronorec")
SIMULATION = chronorec.Simulation(users=250, shops=20, dishes_per_shop=6, days=21)
TINY_GENERATOR = {
    "width": 32,
    "blocks": 1,
    "history": 8,
    "max_epochs": 4,
    "beam": 20,
    "refresh_epochs": 1,
}
TINY_RANKER = {"width": 16, "heads": 2, "history": 20, "max_epochs": 3, "refresh_epochs": 1}
COLUMNS = {"user_col": "user_id", "item_col": "item_id", "time_col": "timestamp"}


def make_dataset(folder, events, items=None, split=None, **data):
    events.write_parquet(folder / "events.parquet")
    if items is not None:
        items.write_parquet(folder / "items.parquet")
        data["items"] = "items.parquet"
    settings = DataSettings(events=["events.parquet"], **COLUMNS, **data)
    log = ingest(settings, folder)
    return split_global_time(log.events, log.catalog, settings, SplitSettings(**split or {}))


def make_generator(data, content, **changes):
    settings = GeneratorSettings(**TINY_GENERATOR | changes)
    train = data.before(data.info.validation_start)
    codebook, _ = fit_codebook(train, content.vectors, settings.codebook, seed=0)
    return train_generator(data, content, codebook, settings, seed=0)[0]


def make_queries(histories, times):
    """From lists of (item, time in microseconds, label), in UTC."""
    rows = np.array([event for history in histories for event in history], dtype=np.int64)
    item, time, label = np.ascontiguousarray(rows.reshape(-1, 3).T)
    lengths, times = np.array([len(history) for history in histories]), np.array(times)
    end = lengths.cumsum()
    return Queries(
        Events(item, time, time // HOUR, label), end - lengths, end, times, times // HOUR
    )


def tiny_workspace(folder, **sections):
    root = chronorec.init_simulated(folder, SIMULATION)
    edit_params(
        root, generators={"hybrid": TINY_GENERATOR}, rankers={"dte": TINY_RANKER}, **sections
    )
    return root


def edit_params(root, **sections):
    file = root / "params.yaml"
    file.write_text(to_yaml(read_yaml(file) | sections))


def next_day(root):
    """The simulated log's newest events again, a day later."""
    events = pl.read_csv(root / "simulated/events.csv")
    return events.tail(400).with_columns(pl.col("timestamp") + 86_400)


def add_a_day(root, day=None):
    day = next_day(root) if day is None else day
    with (root / "simulated/events.csv").open("a") as log:
        day.write_csv(log, include_header=False)
    return root


def aliases(root, model):
    """As the ledger has them, once it is clear that MLflow agrees."""
    from chronorec.registry.mlflow_store import MlflowStore

    standings, store = chronorec.compare(root)[model], MlflowStore(root)
    in_ledger = {name: number for name, number in standings.aliases.items() if number}
    in_mlflow = store.client.get_registered_model(store.name(model)).aliases
    assert {name: int(number) for name, number in in_mlflow.items()} == in_ledger
    versions = store.client.search_model_versions(f"name = '{store.name(model)}'")
    assert len(versions) == len(standings.versions)
    return in_ledger


def cli(*arguments, status=0, **options):
    """Runs the installed command, without its environment on PATH."""
    done = subprocess.run(
        [CHRONOREC, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def assert_same_answers(found, expected):
    """The documented tolerance: the same items in the same order, with scores within 1e-5."""
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        assert [item["item_id"] for item in one["items"]] == [i["item_id"] for i in other["items"]]
        scores = [[item["score"] for item in answer["items"]] for answer in (one, other)]
        np.testing.assert_allclose(*scores, atol=1e-5, rtol=0)
        assert one | {"items": None} == other | {"items": None}
