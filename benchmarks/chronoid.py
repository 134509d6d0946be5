"""ChronoID's tables over several seeds, and a paired test of each of the paper's claims."""

import argparse
from pathlib import Path

from chronorec.components.evaluation.bootstrap import estimate
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.flows.presets import PRESETS, chronoid
from experiment import describe_difference, over_seeds, print_header, print_row
from generators import METRICS, scores

DESIGNS = [
    f"{kind}-{time}" for kind in ("early", "late", "parallel") for time in ("absolute", "relative")
]
# The paper's finding, the variants that it expects to win, and those that it expects to lose.
CLAIMS = [
    ("1", ["parallel-relative"], ["minionerec"]),
    ("1", ["parallel-relative"], ["tokenrec"]),
    ("1", ["parallel-relative"], ["text-with-gap"]),
    ("2", DESIGNS[1::2], DESIGNS[::2]),
    ("3", DESIGNS[2:4], DESIGNS[:2]),
    ("3", ["early-mlp", "early-cross-attention"], ["early-relative"]),
    ("4", DESIGNS[4:], DESIGNS[:2]),
    ("5", ["parallel-relative"], ["text-4-codes"]),
    ("5", ["minionerec"], ["text-4-codes"]),
    ("6", ["late-relative"], ["minionerec"]),
    ("6", ["late-relative"], ["late-zero"]),
    ("6", ["late-relative"], ["late-random"]),
    ("7", [f"{name}-tags" for name in DESIGNS], DESIGNS),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="made by `chronorec init`")
    parser.add_argument("--preset", choices=chronoid.TABLES, default="chronoid")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    tables, variants = dict(PRESETS[options.preset].tables), PRESETS[options.preset].variants()
    if options.preset == "chronoid":
        tables["The default variant"], variants["hybrid"] = ["hybrid"], GeneratorSettings()
    results = over_seeds(options.workspace, variants, options.seeds, options.workers)

    for title, rows in tables.items():
        print(f"\n{title}\n")
        print_header("Variant", *METRICS)
        for name in rows:
            found = estimate([scores(results[name], metric) for metric in METRICS])
            print_row(name, *(f"{100 * e.value:.1f} ±{50 * (e.high - e.low):.1f}" for e in found))
    print("\nPaired differences in NDCG@10\n")
    print_header("Finding", "These", "Against these", "Points (95% interval)")
    for finding, winners, losers in CLAIMS:
        if results.keys() >= {*winners, *losers}:
            ours, theirs = (
                scores([result for name in side for result in results[name]], "NDCG@10")
                for side in (winners, losers)
            )
            difference = describe_difference(ours.minus(theirs))
            print_row(finding, ", ".join(winners), ", ".join(losers), difference)


if __name__ == "__main__":
    main()
