"""Each of DTE's ablations on simulated logs, with the effect that it is for planted and absent."""

import argparse
from pathlib import Path

import numpy as np
from chronorec.components.evaluation.metrics import log_loss
from chronorec.flows.presets import PRESETS
from chronorec.flows.presets.dte import PAPER
from experiment import Job, describe_difference, pooled, print_header, print_row, run_jobs
from rankers import scores
from scipy.optimize import minimize_scalar
from scipy.special import expit

from chronorec import Simulation, init_simulated, simulate

USERS = 1400
EFFECTS = {
    "without-macro": ("recency", "meals", "weekends", "promotions"),
    "without-micro": ("sessions",),
    "without-recency": ("recency",),
    "without-periodicity": ("meals", "weekends"),
    "without-burst": ("promotions",),
    "without-soft-gate": ("sessions",),
}


def worth(effects: tuple[str, ...], seed: int) -> float:
    """The log loss that the simulator's own chances lose when these effects become a constant."""
    events, _ = simulate(Simulation(users=USERS, seed=seed), truth=True)
    labels, logits = events["clicked"].to_numpy(), events["logit"].to_numpy()
    blind = logits - events.select(effects).sum_horizontal().to_numpy()
    best = minimize_scalar(lambda shift: log_loss(labels, expit(blind + shift)).mean())
    return best.fun - log_loss(labels, expit(logits)).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the simulated workspaces")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    # Promotions are a shop's, so its traffic makes the burst.
    variants = {
        name: settings.model_copy(update={"burst_entity": "shop"})
        for name, settings in PRESETS["dte"].variants().items()
    }
    seeds, jobs = range(options.seeds), {}
    for seed in seeds:
        for ablation, effects in EFFECTS.items():
            for absent in ((), effects):
                simulation = Simulation(users=USERS, seed=seed, **dict.fromkeys(absent, 0))
                root = init_simulated(options.folder / "-".join([str(seed), *absent]), simulation)
                jobs |= {(absent, n, seed): Job(root, variants[n], seed) for n in (PAPER, ablation)}
    results = dict(zip(jobs, run_jobs(list(jobs.values()), options.workers), strict=True))

    print("In thousandths of log loss. A gain is that of DTE over the ablation.\n")
    print_header("Ablation", "Effects", "Their worth", "Gain when planted", "Gain when absent")
    for ablation, effects in EFFECTS.items():
        gains = []
        for absent in ((), effects):
            full, ablated = (
                pooled([scores([results[absent, name, seed]], "log loss") for seed in seeds])
                for name in (PAPER, ablation)
            )
            gains.append(describe_difference(ablated.minus(full), 1000))
        at_stake = 1000 * np.mean([worth(effects, seed) for seed in seeds])
        print_row(ablation, ", ".join(effects), f"{at_stake:.1f}", *gains)


if __name__ == "__main__":
    main()
