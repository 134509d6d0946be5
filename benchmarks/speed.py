"""Every figure of docs/speed.md, in one command. Use a quiet machine.

A data set is a folder with events.parquet and items.parquet. The part `features` times the
workspaces that `run` and `scale` have left in the folder.
"""

import argparse
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from chronorec.flows.pipeline.graph import open_pipeline
from chronorec.flows.workspace.folder import Workspace

import chronorec

HERE = Path(__file__).parent
PARTS = ("peers", "run", "scale", "features", "ingest", "epoch")


def first_run(dataset: Path, root: Path) -> None:
    """Stages overlap, so their longest chain is the least that a run could take."""
    chronorec.init(root, dataset / "events.parquet", dataset / "items.parquet")
    started, command = time.perf_counter(), [sys.executable, "-P", "-m", "chronorec", "run"]
    subprocess.run(command, cwd=root, check=True)
    whole, workspace = time.perf_counter() - started, Workspace.open(root)
    with workspace.locked(), open_pipeline(workspace, threads=1) as pipeline:
        needs = pipeline.graph.needs
    own = {stage: workspace.report(stage)["seconds"] for stage in needs if stage != "plan"}

    @cache
    def chain(stage: str) -> float:
        return own.get(stage, 0) + max(map(chain, needs[stage]), default=0)

    print(f"The run took {whole:.0f} s. Its stages' own work was {sum(own.values()):.0f} s,")
    print(f"and their longest chain {max(map(chain, own)):.0f} s: {own}", flush=True)


def script(name: str, *arguments: object) -> None:
    print("\n#", name, *arguments, flush=True)
    subprocess.run([sys.executable, HERE / name, *arguments], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the workspaces, the logs and the peers")
    datasets = {"nargs": "+", "type": Path, "default": [], "metavar": "DATASET"}
    parser.add_argument("--run", help="each gets a default run", **datasets)
    parser.add_argument("--peers", help="each trains a generator beside RecTools", **datasets)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    folder, parts = options.folder.resolve(), options.only
    folder.mkdir(exist_ok=True)
    if "peers" in parts:
        script("peers/compare.py", *options.peers, "--venv", folder / "peers")
    for dataset in options.run if "run" in parts else ():
        first_run(dataset.resolve(), folder / dataset.name)
    if "scale" in parts:
        script("scale.py", folder / "scale", "--only", "small", "events", "items")
    if "features" in parts:
        simulated = [folder / "scale" / size / "workspace" for size in ("small", "items")]
        for root in filter(Path.exists, [*(folder / one.name for one in options.run), *simulated]):
            for name in ("features.py", "latency.py", "dashboard.py"):
                script(name, root)
    if "ingest" in parts:
        script("ingest.py", folder / "logs")
    if "epoch" in parts:
        script("scale.py", folder / "scale", "--only", "epoch")


if __name__ == "__main__":
    main()
