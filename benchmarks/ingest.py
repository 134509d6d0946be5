"""Ingesting and splitting a simulated log of KuaiRand-1K's shape, beside Polars' read and sort.

Each figure comes from a process of its own. Use a quiet machine.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from chronorec.components.data.ingest import ingest
from chronorec.components.data.settings import DataSettings, SplitSettings
from chronorec.components.data.split import split_global_time

ROLES = {
    "user_col": "user_id",
    "item_col": "video_id",
    "time_col": "time_ms",
    "label_col": "is_click",
    "context_cols": ["tab"],
}
_FLAGS = "is_like is_follow is_comment is_forward is_hate long_view is_profile_enter is_rand"
_DURATIONS = "play_time_ms duration_ms profile_stay_time comment_stay_time"


def write_log(file: Path, n_events: int) -> None:
    """With the published columns: 1,000 users, an item for every 3 events, and pages of 4."""
    random, pages = np.random.default_rng(0), n_events // 4
    items = np.concatenate(
        [np.arange(n_events // 3), random.integers(n_events // 3, size=n_events)]
    )
    columns = {
        "user_id": random.integers(1000, size=pages).repeat(4),
        "video_id": random.permutation(items[:n_events]),
        "time_ms": random.integers(1_649_376_000_000, 1_652_054_400_000, size=pages).repeat(4),
        "is_click": random.integers(2, size=n_events, dtype=np.int8),
        "tab": random.integers(8, size=pages).repeat(4),
        **{name: random.integers(2, size=n_events, dtype=np.int8) for name in _FLAGS.split()},
        **{name: random.geometric(1e-4, size=n_events) for name in _DURATIONS.split()},
    }
    moment = pl.from_epoch("time_ms", "ms").dt
    log = pl.DataFrame(columns).sort("user_id", "time_ms")
    log = log.with_columns(
        date=moment.strftime("%Y%m%d").cast(int), hourmin=moment.hour().cast(int) * 100
    )
    log.write_csv(file) if file.suffix == ".csv" else log.write_parquet(file)


def with_polars(file: Path) -> None:
    (pl.read_csv if file.suffix == ".csv" else pl.read_parquet)(file).sort("user_id", "time_ms")


def with_chronorec(file: Path) -> None:
    settings = DataSettings(events=[str(file)], **ROLES)
    log = ingest(settings)
    log.summary()
    split_global_time(log.events, log.catalog, settings, SplitSettings())


def _measured(work, *arguments) -> tuple[float, float]:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure(work, *arguments) -> tuple[float, float]:
    """Seconds, and the peak memory in GB."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the logs, which take 1.2 GB")
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    print("| File | Events | Polars | ChronoRec | Ratio | Peak memory |\n" + "| --- " * 6 + "|")
    for kind in ("csv", "parquet"):
        for n_events in (1_200_000, 12_000_000):
            if not (file := folder / f"{n_events}.{kind}").exists():
                measure(write_log, file, n_events)
            (theirs, _), (ours, memory) = (
                sorted(measure(work, file) for _ in range(3))[1]
                for work in (with_polars, with_chronorec)
            )
            figures = f"{theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} | {memory:.1f} GB"
            print(f"| {kind} | {n_events:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
