"""How long each command and each Python call takes on a trained workspace. Use a quiet machine."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import chronorec


def report(name: str, work: Callable[[], object], repeats: int) -> None:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    print(f"| {name} | {1000 * statistics.median(times):,.1f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    root = parser.parse_args().workspace
    generator, ranker = (chronorec.load(root, model) for model in ("generator", "ranker"))
    users = list(islice(cycle(generator.lookup.spans), 1000))

    for words in (["--help"], ["run"], ["compare"], ["recommend", "--user", users[0]]):
        command = [sys.executable, "-P", "-m", "chronorec", *words]
        report(
            " ".join(words[:2]),
            lambda command=command: subprocess.run(
                command, cwd=root, check=True, capture_output=True
            ),
            repeats=3,
        )
    each, candidates = cycle(users), ranker.lookup.item_ids[:500]
    report("one recommendation", lambda: generator.answer([{"user_id": next(each)}]), 200)
    report("1,000 at once", lambda: generator.answer({"user_id": user} for user in users), 3)
    report(
        f"ranking {len(candidates)} candidates",
        lambda: ranker.answer([{"user_id": next(each), "candidates": candidates}]),
        200,
    )


if __name__ == "__main__":
    main()
