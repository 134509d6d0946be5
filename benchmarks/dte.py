"""The DTE paper's tables over several seeds, with each variant paired against DTE."""

import argparse
from pathlib import Path

import numpy as np
import torch
from chronorec.components.data.dataset import Dataset
from chronorec.components.evaluation.cost import latency_ms
from chronorec.components.evaluation.report import USER_GROUPS
from chronorec.components.ranker.model import Ranker
from chronorec.components.ranker.settings import RankerSettings
from chronorec.flows.presets import PRESETS
from chronorec.flows.presets.dte import BASELINE, ENCODINGS, PAPER, TABLES
from chronorec.flows.workspace import Workspace
from experiment import describe_difference, over_seeds, print_header, print_row
from rankers import scores

GAUCS = ("gauc running", "gauc frozen")


def gain(ours: list[dict], theirs: list[dict], metric: str) -> str:
    """In thousandths, and positive where `ours` is the better."""
    one, other = scores(ours, metric), scores(theirs, metric)
    return describe_difference(one.minus(other) if "auc" in metric else other.minus(one), 1000)


def print_table(names: list[str], results: dict[str, list], with_dte: str) -> None:
    gains = ("DTE's gain in log loss", "in running GAUC")
    print_header("Variant", "Log loss", "SD over seeds", "GAUC running", "GAUC frozen", *gains)
    for name in names:
        found = results[name]
        losses = [scores([one], "log loss").mean for one in found]
        figures = np.mean(losses), np.std(losses, ddof=1), *(scores(found, m).mean for m in GAUCS)
        paired = [gain(results[with_dte], found, metric) for metric in ("log loss", GAUCS[0])]
        print_row(
            name, *(f"{one:.4f}" for one in figures), *(["", ""] if name == with_dte else paired)
        )


def print_costs(results: dict[str, list], workspace: Path) -> None:
    data = Dataset.load(Workspace(workspace).output("split") / "all")
    torch.set_num_threads(1)
    print_header("Variant", "Added parameters", "FP16 KB", "Latency, ms")
    for name in [*ENCODINGS, "default"]:
        first = results[name][0]
        size, latency = first["report"]["size"], latency_ms(Ranker.load(first["folder"]), data, 300)
        kilobytes = size["added_fp16_bytes"] / 1024
        print_row(name, f"{size['added_parameters']:,}", f"{kilobytes:.2f}", f"{latency:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="made by `chronorec init`")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    ours = {"default": RankerSettings(), "default, no encoding": RankerSettings(encoding="none")}
    variants = PRESETS["dte"].variants() | ours
    results = over_seeds(options.workspace, variants, options.seeds, options.workers)
    for title, names in TABLES.items():
        print(f"\n{title}\n")
        print_table(names, results, PAPER)
    print("\nOur default\n")
    print_table(list(ours), results, "default")
    print("\nTable 4, cost\n")
    print_costs(results, options.workspace)

    print(f"\nFigure 3, DTE's gain over {BASELINE}\n")
    print_header("Users", "Log loss", "Running GAUC")
    for group in (group for groups in USER_GROUPS.values() for group in groups):
        metrics = (f"{metric} {group}" for metric in ("log loss", GAUCS[0]))
        known = (metric for metric in metrics if metric in results[PAPER][0]["scores"])
        print_row(group, *(gain(results[PAPER], results[BASELINE], metric) for metric in known))
    print("\nFigure 4, and what was learned, for each seed\n")
    for name in (BASELINE, PAPER, "default"):
        for result in results[name]:
            print(name, {k: v for k, v in result["report"]["time_use"].items() if k != "attention"})


if __name__ == "__main__":
    main()
