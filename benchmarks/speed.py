"""Every figure of docs/speed.md, in one command. Use a quiet machine.

The first data set gets a default run, whose workspace the requests and the dashboard then use.
Each data set trains a generator beside RecTools.
"""

import argparse
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from chronorec.flows.pipeline import open_pipeline
from chronorec.flows.workspace import Workspace

import chronorec

HERE = Path(__file__).parent
PARTS = ("run", "latency", "dashboard", "ingest", "peers")


def first_run(dataset: Path, root: Path) -> None:
    """Stages overlap, so their longest chain is the least that a run could take."""
    chronorec.init(root, dataset / "events.parquet", dataset / "items.parquet")
    started, command = time.perf_counter(), [sys.executable, "-P", "-m", "chronorec", "run"]
    subprocess.run(command, cwd=root, check=True)
    whole, workspace = time.perf_counter() - started, Workspace.open(root)
    with workspace.locked(), open_pipeline(workspace, threads=1) as pipeline:
        needs = pipeline.leading_to(*pipeline.named("evaluate_"), *pipeline.named("refresh_"))
    own = {stage: workspace.report(stage)["seconds"] for stage in needs if stage != "plan"}

    @cache
    def chain(stage: str) -> float:
        return own.get(stage, 0) + max(map(chain, needs[stage]), default=0)

    print(f"| Run | {whole:.0f} s |\n| Its stages' own work | {sum(own.values()):.0f} s |")
    print(f"| Their longest chain | {max(map(chain, own)):.0f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the workspace, the logs and the peers")
    parser.add_argument("datasets", nargs="+", type=Path, help="each with events and items.parquet")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    folder = options.folder.resolve()
    root = folder / options.datasets[0].name
    scripts = {
        "latency": ["latency.py", root],
        "dashboard": ["dashboard.py", root],
        "ingest": ["ingest.py", folder / "logs"],
        "peers": ["peers/compare.py", *options.datasets, "--venv", folder / "peers"],
    }
    folder.mkdir(exist_ok=True)
    for part in options.only:
        if part == "run":
            first_run(options.datasets[0].resolve(), root)
        else:
            script, *arguments = scripts[part]
            subprocess.run([sys.executable, HERE / script, *arguments], check=True)


if __name__ == "__main__":
    main()
