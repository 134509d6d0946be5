"""The DTE paper's tables over several seeds, with each variant paired against DTE."""

import argparse
from pathlib import Path

import numpy as np
import torch
from chronorec.components.evaluation.cost import latency_ms, size_of
from chronorec.components.evaluation.report import USER_GROUPS
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import untrained_ranker
from chronorec.flows.pipeline.plan import Plan
from chronorec.flows.pipeline.stages import Stage
from chronorec.flows.presets import PRESETS
from chronorec.flows.presets.dte import BASELINE, ENCODINGS, PAPER, TABLES
from experiment import describe_difference, over_seeds, prepared, print_header, print_row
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


def print_costs(variants: dict[str, RankerSettings], root: Path) -> None:
    """Cost does not depend on the weights' values, so these rankers are not trained."""
    workspace = prepared(root)
    stage = Stage(workspace, Plan.read(workspace), "", "", root)
    inputs, train = stage.inputs("known"), stage.training_window()
    data, text = inputs.data, inputs.text_vectors()
    rankers = {name: untrained_ranker(train, data, one, text) for name, one in variants.items()}
    torch.set_num_threads(1)
    for ranker in rankers.values():
        ranker.network.eval()
    # In turns, so that a change in the machine's load falls on all.
    turns = [[latency_ms(ranker, data, 30) for ranker in rankers.values()] for _ in range(10)]
    print_header("Variant", "Added parameters", "FP16 KB", "Latency, ms")
    for (name, ranker), latency in zip(rankers.items(), np.median(turns, axis=0), strict=True):
        size = size_of(ranker)
        kilobytes = size.added_fp16_bytes / 1024
        print_row(name, f"{size.added_parameters:,}", f"{kilobytes:.2f}", f"{latency:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="made by `chronorec init`")
    parser.add_argument("--seeds", type=int, default=3, help="0 gives only the table of costs")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    ours = {"default": RankerSettings(), "default, no encoding": RankerSettings(encoding="none")}
    variants = PRESETS["dte"].variants() | ours
    print("Table 4, cost\n")
    print_costs({name: variants[name] for name in (*ENCODINGS, "default")}, options.workspace)
    if not options.seeds:
        return
    results = over_seeds(options.workspace, variants, options.seeds, options.workers)
    for title, names in TABLES.items():
        print(f"\n{title}\n")
        print_table(names, results, PAPER)
    print("\nOur default\n")
    print_table(list(ours), results, "default")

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
