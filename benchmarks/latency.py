"""How long commands, calls and requests take on a copy of a workspace. Use a quiet machine."""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import count, cycle, islice
from pathlib import Path

import psutil

import chronorec


def report(name: str, work: Callable[[], object], repeats: int) -> None:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    tail = f"{1000 * statistics.quantiles(times, n=100)[-1]:,.1f} ms" if repeats >= 200 else ""
    print(f"| {name} | {1000 * statistics.median(times):,.1f} ms | {tail} |", flush=True)


def time_http(root: Path, users: list[str], candidates: list[str]) -> None:
    """Each client keeps its connection. /events comes last, since its clicks change answers."""
    command = [sys.executable, "-P", "-m", "chronorec", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = next(filter(None, (re.search(r"1:(\d+)", line) for line in server.stdout)))[1]
            own, each, ids = threading.local(), cycle(users), count()

            def post(path: str, **body: object) -> None:
                connection = vars(own).setdefault("link", HTTPConnection("127.0.0.1", int(port)))
                connection.request("POST", path, json.dumps({"user_id": next(each)} | body))
                response = connection.getresponse()
                answer = response.read()
                assert response.status == 200, answer

            report("HTTP /recommend", lambda: post("/recommend"), 300)
            report("HTTP /recommend with rerank", lambda: post("/recommend", rerank=True), 300)
            report("HTTP /rank", lambda: post("/rank", candidates=candidates), 300)
            for clients in (1, 32):
                before = sum(psutil.Process(server.pid).cpu_times()[:2])
                with ThreadPoolExecutor(clients) as pool:
                    list(pool.map(post, ["/recommend"] * 1000))
                spent = sum(psutil.Process(server.pid).cpu_times()[:2]) - before
                print(f"| Server CPU a request, {clients} at once | {spent:.1f} ms | |")
            vars(own).clear()  # the server has closed this idle connection
            click = {"type": "click", "item_id": candidates[0]}
            report("HTTP /events", lambda: post("/events", event_id=next(ids), **click), 300)
        finally:
            server.kill()


def time_everything(root: Path) -> None:
    generator, ranker = (chronorec.load(root, model) for model in ("generator", "ranker"))
    users = list(islice(cycle(generator.lookup.spans), 1000))

    for words in (["--help"], ["run"], ["compare"], ["history"], ["recommend", "--user", users[0]]):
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
    time_http(root, users, candidates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        time_everything(shutil.copytree(parser.parse_args().workspace, Path(scratch) / "copy"))


if __name__ == "__main__":
    main()
