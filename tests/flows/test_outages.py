"""A server whose ledger is locked or hangs, and backups taken under its traffic."""

import json
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count

import psutil
from chronorec.app.service.guard import MAX_IN_FLIGHT
from chronorec.flows.serving.model_pool import LEDGER_SECONDS
from chronorec.flows.workspace.folder import Workspace
from processes import wait_until
from stores import proxied
from support import aliases, assert_same_answers, cli

import chronorec

TIME = 1769500000


def click(event_id, user="fed"):
    return {"event_id": event_id, "type": "click", "user_id": user, "item_id": "d5", "time": TIME}


def health(server):
    return server.client.get("/health").json()


def assert_answers_go_on_while_events_fail(server):
    """With more events waiting than the server has places for."""
    with ThreadPoolExecutor(MAX_IN_FLIGHT + 6) as pool:
        sent = [
            pool.submit(server.post, "/events", click(n), 503) for n in range(MAX_IN_FLIGHT + 6)
        ]
        while not all(one.done() for one in sent):
            started = time.monotonic()
            assert "fallback" not in server.post("/recommend", {"user_id": "fed"})
            assert time.monotonic() - started < LEDGER_SECONDS, "it waited for the ledger"
            time.sleep(0.1)
    assert any("ledger" in one.result()["error"] for one in sent)
    assert any("Events cannot be stored" in problem for problem in health(server)["problems"])


def test_a_locked_ledger_stops_only_events(workspace, serve):
    server = serve(workspace)
    server.post("/events", click("before"))
    with closing(sqlite3.connect(workspace / "ledger.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert_answers_go_on_while_events_fail(server)
    wait_until(lambda: health(server)["status"] == "ok")


def test_a_hung_postgres_stops_only_events(older_workspace, postgres, serve, tmp_path):
    root = chronorec.backup(older_workspace, tmp_path / "moved", ledger_url=postgres).folder
    chronorec.start_experiment(root, "t", "generator", 1, shares=(0.5, 0.5))
    with proxied(postgres) as (proxy, url):
        (root / "stores.json").write_text(json.dumps({"ledger_url": url}))
        server = serve(root)
        server.post("/events", click("before"))
        server.post("/recommend", {"user_id": "x" * 3000}, 422)
        proxy.hangs = True
        assert_answers_go_on_while_events_fail(server)
        proxy.hangs = False
        wait_until(lambda: health(server)["status"] == "ok")
        wait_until(lambda: sum(chronorec.experiment_report(root, "t").results.users.values()))
        chronorec.rollback(root, "ranker")
        wait_until(lambda: server.version("ranker") == 1)


def test_large_requests_take_their_turns(workspace, serve):
    server = serve(workspace)
    history = [
        {"item_id": f"d{n % 120}", "time": TIME + n, "context": {"slot": 1}} for n in range(10_000)
    ]
    body = json.dumps({"history": history, "candidates": [f"d{n}" for n in range(1000)]})

    def peak_after(requests):
        with ThreadPoolExecutor(requests) as pool:
            sent = pool.map(lambda _: server.client.post("/rank", content=body), range(requests))
            assert {response.status_code for response in sent} == {200}
        return psutil.Process(server.process.pid).memory_info().rss

    before = peak_after(2)
    assert peak_after(32) - before < 100e6


@contextmanager
def traffic(server):
    """The ids of the events that were acknowledged, in order."""
    acknowledged, stop = [], threading.Event()

    def send():
        for first in count(0, 50):
            ids = [str(n) for n in range(first, first + 50)]
            server.post("/events", [click(one, f"u{int(one) % 200}") for one in ids])
            acknowledged.extend(ids)
            if stop.wait(0.01):
                return

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        try:
            yield acknowledged
        finally:
            stop.set()
        sending.result()


def test_a_backup_under_traffic_is_a_whole_workspace(older_workspace, serve, tmp_path):
    root, copies = older_workspace, {}
    request = [{"history": [{"item_id": "d5", "time": TIME}], "time": TIME + 60}]
    expected = chronorec.recommend(root, request)
    assert "inside the workspace" in cli("backup", root / "b", "-w", root, status=2).stderr
    with traffic(serve(root)) as acknowledged:
        for name in "abcd":
            wait_until(lambda: len(acknowledged) > 200 * (len(copies) + 1))
            copies[name] = set(acknowledged)
            chronorec.backup(root, tmp_path / name)
        with Workspace(root).locked("run failed"):
            copies["in a run"] = set(acknowledged)
            cli("backup", tmp_path / "in a run", "-w", root)
    root.rename(tmp_path / "lost")
    for name, before in copies.items():
        with closing(sqlite3.connect(tmp_path / name / "ledger.db")) as ledger:
            assert ledger.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert {row[0] for row in ledger.execute("SELECT event_id FROM feedback")} >= before
    root = (tmp_path / "in a run").rename(root)
    assert_same_answers([serve(root).post("/recommend", request[0])], expected)
    assert [alarm.name for alarm in chronorec.doctor(root).alarms] == ["overdue feed"]
    assert chronorec.restore(root, "ranker", 1, tmp_path / "data").same_data
    chronorec.rollback(root, "ranker")
    assert aliases(root, "ranker") == {"champion": 1}
