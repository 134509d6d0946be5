"""Replays a simulated log a day at a time through `run`, and counts the promotions."""

import argparse
import time
from collections import Counter
from pathlib import Path

import polars as pl
from chronorec.components.data.simulate import START

import chronorec

FIRST_DAYS = 21


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, for the workspace")
    parser.add_argument("--days", type=int, default=20)
    parser.add_argument("--users", type=int, default=300)
    options = parser.parse_args()

    simulation = chronorec.Simulation(seed=5, users=options.users, days=FIRST_DAYS + options.days)
    events, menu = chronorec.simulate(simulation)
    day, daily = (pl.col("timestamp") - START) // 86_400, options.folder / "daily"
    daily.mkdir(parents=True)
    events.filter(day < FIRST_DAYS).write_parquet(daily / "first.parquet")
    menu.write_parquet(items := options.folder / "items.parquet")
    chronorec.init(options.folder, daily, items, context_cols=["slot"], simulated=True)
    chronorec.run(options.folder)

    outcomes = Counter()
    for number in range(FIRST_DAYS, FIRST_DAYS + options.days):
        events.filter(day == number).write_parquet(daily / f"{number}.parquet")
        started, decisions = time.perf_counter(), []
        try:
            decisions = chronorec.run(options.folder).decisions
        except chronorec.ChronoRecError as error:
            print(error)
        outcomes.update(f"{decision.model} {decision.outcome}" for decision in decisions)
        refusals = [decision.reason for decision in decisions if not decision.is_swap]
        print(f"day {number}: {time.perf_counter() - started:.0f} s", *refusals, flush=True)
    print(f"Of {options.days} retrains:", dict(outcomes))


if __name__ == "__main__":
    main()
