"""How long each command takes, and its Python function, on copies of a trained workspace.

Use a quiet machine. A command pays for its imports, and the functions share theirs.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from chronorec.flows.workspace.folder import Workspace
from latency import seconds

import chronorec

Feature = tuple[str, Callable[[], object] | None]
"""A command's words, and the same work in Python."""


def write_new_items(workspace: Workspace) -> None:
    """A hundred of the catalogue's, under new ids."""
    data = workspace.params().data
    items = pl.read_parquet(workspace.root / data.items).head(100)
    column = data.catalog_id_col
    items.with_columns(pl.format("new {}", column).alias(column)).write_parquet("new.parquet")


def features() -> list[Feature]:
    """For the workspace in the current folder. Later ones use what earlier ones made."""
    workspace, lookup = Workspace.open("."), chronorec.load(".", "generator").lookup
    data, users, item = workspace.params().data, list(lookup.spans)[:1000], lookup.item_ids[0]
    user, events, fresh = users[0], data.events[0], "../fresh"
    asked = [{"user_id": one} for one in users]
    listed = [one | {"candidates": lookup.item_ids[:100]} for one in asked]
    for name, requests in (("asked", asked), ("listed", listed)):
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, requests)))
    write_new_items(workspace)
    return [
        ("--help", None),
        (f"inspect {events}", lambda: chronorec.inspect(events)),
        (f"init {fresh} --events {events}", lambda: chronorec.init(fresh, events)),
        ("run", lambda: chronorec.run(".")),
        ("compare", lambda: chronorec.compare(".")),
        ("history", lambda: chronorec.history(".")),
        ("doctor", lambda: chronorec.doctor(".")),
        (f"recommend --user {user}", lambda: chronorec.recommend(".", asked[:1])),
        ("recommend --requests asked.jsonl", lambda: chronorec.recommend(".", asked)),
        ("rank --requests listed.jsonl", lambda: chronorec.rank(".", listed)),
        (f"explain --user {user}", lambda: chronorec.explain(".", asked[0])),
        (f"catalog block {item}", lambda: chronorec.block(".", [item])),
        ("catalog add new.parquet", lambda: chronorec.add_items(".", "new.parquet")),
        ("experiment start a ranker 1", lambda: chronorec.start_experiment(".", "a", "ranker", 1)),
        ("experiment report a", lambda: chronorec.experiment_report(".", "a")),
        ("rollback generator", lambda: chronorec.rollback(".", "generator")),
        ("promote generator 2", lambda: chronorec.promote(".", "generator", 2)),
        ("restore ranker 1 ../then", lambda: chronorec.restore(".", "ranker", 1, "../then")),
        (f"forget {user}", lambda: chronorec.forget(".", [user])),
        ("gc --keep 0", lambda: chronorec.gc(".", keep=0)),
    ]


def as_command(feature: Feature) -> None:
    command = [sys.executable, "-P", "-m", "chronorec", *feature[0].split()]
    done = subprocess.run(command, capture_output=True, text=True)
    # An old log raises the doctor's alarms.
    assert done.returncode == 0 or (feature[0], done.returncode) == ("doctor", 1), done.stderr


def as_function(feature: Feature) -> None:
    if work := feature[1]:
        work()


def time_all(root: Path, use: Callable[[Feature], None]) -> dict[str, float]:
    with TemporaryDirectory() as scratch, chdir(shutil.copytree(root, Path(scratch) / "copy")):
        assert chronorec.run(".").is_idle, "Run it first: its code or data has changed."
        return {feature[0]: seconds(use, feature) for feature in features()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="after its first run, on Parquet files")
    root = parser.parse_args().workspace.resolve()
    commands, functions = (time_all(root, use) for use in (as_command, as_function))
    print("| Feature | Command, s | Python, s |\n| --- | --- | --- |")
    for name in commands:
        print(f"| {name} | {commands[name]:.2f} | {functions[name]:.2f} |")


if __name__ == "__main__":
    main()
