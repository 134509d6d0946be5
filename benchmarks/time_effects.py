"""Time-aware against text-only generators, on simulated logs with time effects on and off."""

import argparse
from pathlib import Path

from chronorec.components.generator.settings import GeneratorSettings
from chronorec.flows.presets import PRESETS
from experiment import Job, describe_difference, pooled, print_header, print_row, run_jobs
from generators import scores

from chronorec import Simulation, init_simulated

TIME_EFFECTS = ("meals", "weekends", "promotions", "recency", "sessions")
PAPER, HYBRID = PRESETS["chronoid"].variants(), GeneratorSettings()
PAIRS = {
    "parallel-relative, tokenrec": (PAPER["parallel-relative"], PAPER["tokenrec"]),
    "hybrid, hybrid without time": (
        HYBRID,
        GeneratorSettings(inputs=list(set(HYBRID.inputs) - {"clock"}), codebook={"time": "none"}),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the simulated workspaces")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    seeds, jobs = range(options.seeds), []
    for strength in (1, 0):
        effects = dict.fromkeys(TIME_EFFECTS, strength)
        roots = [
            init_simulated(options.folder / f"{strength}-{seed}", Simulation(seed=seed, **effects))
            for seed in seeds
        ]
        jobs += [
            Job(roots[seed], one, seed) for pair in PAIRS.values() for one in pair for seed in seeds
        ]
    results = iter(run_jobs(jobs, options.workers))

    print_header("Time effects", "Pair", "Time-aware", "Text-only", "Difference (95% interval)")
    for effects in ("on", "off"):
        for name in PAIRS:
            aware, blind = (
                pooled([scores([next(results)], "NDCG@10") for _ in seeds]) for _ in range(2)
            )
            figures = (f"{100 * side.mean:.1f}" for side in (aware, blind))
            print_row(effects, name, *figures, describe_difference(aware.minus(blind)))


if __name__ == "__main__":
    main()
