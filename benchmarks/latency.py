"""How long requests take in Python and over HTTP, on a copy of a workspace. Use a quiet machine."""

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
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path

import psutil
from chronorec.components.data.times import SECOND

import chronorec

_TURNS, _A_TURN = 10, 50


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def spelled(times: list[float]) -> str:
    """The median and the 99th percentile."""
    percentiles = statistics.quantiles(times, n=100)
    return f"{1000 * percentiles[49]:.1f} / {1000 * percentiles[98]:.1f} ms"


@contextmanager
def serving(root: Path) -> Iterator[tuple[psutil.Process, Callable[[str, dict], None]]]:
    """The server, and a way to post to it in which each thread keeps its connection."""
    started, own = time.perf_counter(), threading.local()
    command = [sys.executable, "-P", "-m", "chronorec", "serve", "--port", "0"]

    def post(path: str, body: dict) -> None:
        connection = vars(own).setdefault("link", HTTPConnection("127.0.0.1", int(port)))
        connection.request("POST", path, json.dumps(body))
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer

    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = next(filter(None, (re.search(r"1:(\d+)", line) for line in server.stdout)))[1]
            print(f"The server was ready after {time.perf_counter() - started:.1f} s.\n")
            yield psutil.Process(server.pid), post
        finally:
            server.kill()


def time_everything(root: Path) -> None:
    models = {
        "/recommend": chronorec.load(root, "generator"),
        "/rank": chronorec.load(root, "ranker"),
    }
    lookup = models["/recommend"].lookup
    users, items = cycle(list(lookup.spans)[:1000]), lookup.item_ids[:1000]
    newest = models["/recommend"].manifest.trained_through / SECOND
    history = [{"item_id": item, "time": newest - 3600 * age} for age, item in enumerate(items)]
    requests = {
        "A recommendation": ("/recommend", {}),
        "With exclude_seen and a basket": (
            "/recommend",
            {"exclude_seen": True, "basket": items[:3]},
        ),
        "With rerank": ("/recommend", {"rerank": True}),
        f"With a history of {len(history):,} events": ("/recommend", {"history": history}),
        "Ranking 500 candidates": ("/rank", {"candidates": items[:500]}),
    }
    with serving(root) as (server, post):

        def in_python(path: str, body: dict) -> None:
            models[path].answer([body])

        print("| Request | Python | HTTP |\n| --- | --- | --- |")
        for name, (path, fields) in requests.items():
            # In turns, so that a change in the machine's load falls on both.
            times = {in_python: [], post: []}
            for ask in (*times,) * _TURNS:
                times[ask] += [
                    seconds(ask, path, fields | {"user_id": next(users)}) for _ in range(_A_TURN)
                ]
            print(f"| {name} | {' | '.join(map(spelled, times.values()))} |", flush=True)
        clicks = (
            {"event_id": n, "type": "click", "user_id": f"new {n}", "item_id": items[0]}
            for n in range(300)
        )
        print(f"| An event | | {spelled([seconds(post, '/events', one) for one in clicks])} |\n")

        bodies = [{"user_id": next(users)} for _ in range(1000)]
        print(f"1,000 at once in Python took {seconds(models['/recommend'].answer, bodies):.1f} s.")
        for clients in (1, 32):
            before = sum(server.cpu_times()[:2])
            with ThreadPoolExecutor(clients) as pool:
                list(pool.map(partial(post, "/recommend"), bodies))
            spent = sum(server.cpu_times()[:2]) - before
            print(
                f"With {clients} at once, a request took {spent:.1f} ms of the server's CPU time."
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        time_everything(shutil.copytree(parser.parse_args().workspace, Path(scratch) / "copy"))


if __name__ == "__main__":
    main()
