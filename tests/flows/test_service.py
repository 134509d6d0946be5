import json
import shutil
import socket
import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count

import httpx
import pytest
from chronorec.app.service.guard import MAX_BODY_BYTES, MAX_IN_FLIGHT
from chronorec.components.evaluation.online import arm_of
from chronorec.flows.workspace.folder import Workspace
from processes import Server, wait_until
from support import assert_same_answers, cli

import chronorec

TIME = 1770033600
CANDIDATES = [f"d{number}" for number in range(0, 120, 7)]


@pytest.fixture(scope="module")
def shared(second_run, tmp_path_factory):
    """One server, for the tests that leave its champions alone."""
    folder = tmp_path_factory.mktemp("service")
    server = Server(shutil.copytree(second_run.root, folder / "copy"), folder / "log", {})
    server.root = folder / "copy"
    yield server.wait_until_listening()
    server.stop()


def event(event_id, kind, user, item="d5", **more):
    return {"event_id": event_id, "type": kind, "user_id": user, "item_id": item} | more


@pytest.mark.parametrize(
    ("route", "more"), [("recommend", {}), ("rank", {"candidates": CANDIDATES})]
)
def test_http_answers_equal_batch_answers(shared, tmp_path, route, more):
    shared.post("/events", event("same", "click", "u3", time=TIME - 5))
    requests = [
        {"id": n, "user_id": f"u{n}", "k": 3 + n % 5, "rerank": n % 3 == 0, "context": {"slot": 1}}
        | more
        for n in range(40)
    ]
    requests += [{"history": [{"item_id": "d9", "time": TIME - 9}]} | more, {"user_id": "x"} | more]
    lines = [*map(json.dumps, requests)]
    (tmp_path / "in").write_text("\n".join([*lines[:2], '{"k": 0}', *lines[2:], "{"]))
    files = [
        "--requests",
        tmp_path / "in",
        "--out",
        tmp_path / "out",
        "--bad-lines",
        tmp_path / "bad",
    ]
    assert "Bad lines: 2" in cli(route, "-w", shared.root, "--time", TIME, *files).stderr
    batch, bad = (
        [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]
        for name in ("out", "bad")
    )
    assert [one["line"] for one in bad] == [3, 44]
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda one: shared.post(f"/{route}", one | {"time": TIME}), requests)
        assert_same_answers(list(answers), batch)


def test_a_list_of_users_is_answered_at_one_time(shared, tmp_path):
    (tmp_path / "users").write_text("\ufeffu7\r\n\r\n u8 \r\n")
    done = cli("recommend", "-w", shared.root, "--users", tmp_path / "users", "--time", TIME)
    asked = [{"id": user, "user_id": user, "time": TIME} for user in ("u7", "u8")]
    expected = [shared.post("/recommend", request) for request in asked]
    assert_same_answers([json.loads(line) for line in done.stdout.splitlines()], expected)


def test_an_event_counts_once_and_reaches_the_next_answer(shared):
    def answer(route="/recommend", **request):
        return shared.post(route, {"candidates": CANDIDATES} | request)

    shown = event("i1", "impression", "new", time=TIME, context={"slot": 2})
    assert shared.post("/events", [shown, shown]) == {"stored": 1, "ignored": 1}
    assert answer(user_id="new")["fallback"] == "trending"
    assert shared.post("/events", shown | {"type": "click"}) == {"stored": 0, "ignored": 1}
    past = {"item_id": "d5", "time": TIME, "context": {"slot": 2}}
    for label in (0, 1):
        for route in ("/recommend", "/rank"):
            expected = answer(route, history=[past | {"label": label}], time=TIME + 60)
            assert_same_answers([answer(route, user_id="new", time=TIME + 60)], [expected])
        shared.post("/events", event("c1", "click", "new", time=TIME + 8))
    shared.post("/events", event("c2", "click", "just now"))
    assert "fallback" not in answer(user_id="just now")


@pytest.mark.parametrize(
    ("route", "body", "words"),
    [
        ("/recommend", {"k": 1001}, "k: "),
        ("/recommend", {"history": [{"item_id": "a", "time": TIME}] * 10_001}, "10000"),
        ("/recommend", {"where": {"colour": "red"}}, "not an item attribute"),
        ("/rank", {"candidates": list(range(10_001))}, "10000"),
        ("/rank", {"user_id": "u1"}, "candidates is missing"),
        ("/events", [event(1, "click", "u1")] * 1001, "1000"),
        ("/events", [event("good", "click", "u1"), event("bad", "view", "u1")], "1.type"),
        ("/events", event(2, "click", "u1", time=4_000_000_000), "future"),
        ("/events", event(3, "click", "NULL"), "missing id"),
        ("/events", event(4, "click", "u" * 2049), "2,048"),
        ("/recommend", {"user_id": "é" * 1025}, "2,048"),
        ("/rank", {"candidates": ["a\0b"]}, "NUL"),
        ("/events", event(5, "revenue", "u1"), "amount"),
    ],
)
def test_bad_input_is_refused_with_its_cause(shared, route, body, words):
    before = Workspace(shared.root).ledger.feedback.extent()
    assert words in shared.post(route, body, status=422)["error"]
    assert Workspace(shared.root).ledger.feedback.extent() == before


def test_large_bodies_and_other_origins_are_refused(shared):
    body, post = b" " * (MAX_BODY_BYTES + 1), shared.client.post
    assert post("/recommend", content=body).status_code == 413
    assert post("/recommend", content=iter([body[:1000], body[1000:]])).status_code == 413
    assert post("/recommend", content=b"[" * 100_000).status_code == 422
    for origin in ("https://shop.example", "null", "http://127.0.0.1:1"):
        shared.post("/events", event("x", "click", "u1"), 403, headers={"Origin": origin})
    shared.post("/recommend", {}, 403, headers={"Host": "shop.example"})
    shared.post("/recommend", {}, headers={"Origin": shared.url})


def test_overload_gets_503_while_health_still_answers(shared):
    unfinished = b"POST /rank HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"
    with ExitStack() as stack:
        address = "127.0.0.1", httpx.URL(shared.url).port

        def is_overloaded_after(more):
            for _ in range(more):
                stack.enter_context(socket.create_connection(address)).sendall(unfinished)
            return shared.client.post("/recommend", json={}).status_code == 503

        assert not is_overloaded_after(MAX_IN_FLIGHT - 1)
        wait_until(lambda: is_overloaded_after(1), 5)
        assert shared.client.get("/ready").status_code == 200
    wait_until(lambda: shared.client.post("/recommend", json={}).status_code == 200, 5)
    metrics = shared.client.get("/metrics").text
    assert 'chronorec_requests_total{route="/recommend",status="503"}' in metrics
    assert 'chronorec_model_version{model="ranker"} 2.0' in metrics
    assert "Traceback" not in shared.log.read_text()


def test_the_api_is_documented(shared):
    document = shared.client.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    assert set(document["paths"]) == {
        "/recommend",
        "/rank",
        "/events",
        "/health",
        "/ready",
        "/metrics",
    }
    assert {"user_id", "rerank"} < schemas["Request"]["properties"].keys()
    named = {part.split('"')[0] for part in json.dumps(document).split("/schemas/")[1:]}
    assert {"Event", "Answer"} < named <= schemas.keys()
    assert shared.client.get("/docs").status_code == 200


def test_a_test_splits_users_and_reports_what_they_did(shared):
    with pytest.raises(chronorec.ChronoRecError, match="share"):
        chronorec.start_experiment(shared.root, "old", "ranker", 1, shares=(0.6, 0.6))
    cli("experiment", "start", "old", "ranker", 1, "--shares", "30,50", "-w", shared.root)
    with pytest.raises(chronorec.ChronoRecError, match="is running"):
        chronorec.start_experiment(shared.root, "another", "ranker", 1)
    arms = {user: arm_of("old", user, (0.3, 0.5)) for user in map(str, range(200))}
    tested = next(user for user, arm in arms.items() if arm)
    shared.post("/events", event("too early", "impression", tested))
    wait_until(
        lambda: "experiments" in shared.post("/rank", {"user_id": tested, "candidates": ["d1"]})
    )
    events = []
    for user, arm in arms.items():
        answer = shared.post("/rank", {"user_id": user, "candidates": ["d1"]})
        assert answer["model_version"] == (1 if arm == "treatment" else 2)
        assert answer.get("experiments", {}).get("old") == arm
        events += [event(f"{user} {n}", "impression", user, f"d{n}") for n in range(3)]
        if arm == "treatment" or int(user) % 2:
            events.append(event(f"{user} click", "click", user, "d1", revenue=6))
    shared.post("/events", events)
    sizes = Counter(filter(None, arms.values()))
    wait_until(lambda: chronorec.experiment_report(shared.root, "old").results.users == sizes)

    assert chronorec.stop_experiment(shared.root, "old")
    shared.post("/events", event("too late", "impression", tested))
    results = json.loads(cli("experiment", "report", "old", "--json", "-w", shared.root).stdout)[
        "results"
    ]
    assert results["impressions"] == {arm: 3 * users for arm, users in sizes.items()}
    treated = {name: found["treatment"]["value"] for name, found in results["metrics"].items()}
    assert (treated["CTR"], treated["RPM"]) == pytest.approx((1 / 3, 2000))
    assert treated["latency ms"] > 0
    assert "higher" in cli("experiment", "report", "old", "-w", shared.root).stdout
    wait_until(
        lambda: "experiments" not in shared.post("/rank", {"user_id": tested, "candidates": ["d1"]})
    )


def test_another_address_needs_a_token(workspace, serve):
    refused = cli("serve", "-w", workspace, "--host", "0.0.0.0", "--port", 0, status=2)
    assert "CHRONOREC_TOKEN" in refused.stderr
    server = serve(workspace, CHRONOREC_TOKEN="a-long-enough-secret")
    server.post("/recommend", {}, 401)
    server.post("/recommend", {}, 401, headers={"Authorization": "Bearer a-long-enough-guess"})
    server.post(
        "/recommend", {}, headers={"Authorization": "Bearer a-long-enough-secret", "Host": "recs"}
    )
    assert [server.client.get(path).status_code for path in ("/metrics", "/ready")] == [401, 200]


def test_it_follows_the_ledger_and_keeps_a_version_that_works(older_workspace, serve):
    root, server = older_workspace, serve(older_workspace)
    chronorec.start_experiment(root, "t", "generator", 1, shares=(0.5, 0.5))
    assert "stopped" in cli("rollback", "generator", "-w", root, "--reason", "too bold").stdout
    wait_until(lambda: server.version("generator") == 1, 10)
    assert "too bold" in cli("history", "-w", root).stdout
    with pytest.raises(chronorec.ChronoRecError, match="no earlier champion"):
        chronorec.rollback(root, "generator")

    # As if its file were damaged just after the gate had seen it.
    ledger = Workspace(root).ledger
    (root / ledger.find_version("generator", number=2).location / "counts.safetensors").write_text(
        ""
    )
    ledger.decide(ledger.decisions("generator")[1])
    (problem,) = wait_until(lambda: server.client.get("/health").json()["problems"], 10)
    assert "generator version 2 cannot be loaded" in problem
    assert server.post("/recommend", {"user_id": "u1"})["model_version"] == 1
    server.wait_for("version 2 cannot be loaded")


def test_no_acknowledged_event_is_lost_when_the_server_is_killed(workspace, serve):
    server, numbers, acknowledged = serve(workspace), count(), []

    def send():
        with suppress(httpx.TransportError):
            for number in iter(numbers.__next__, None):
                server.post("/events", event(number, "click", f"u{number % 9}"))
                acknowledged.append(str(number))

    senders = [threading.Thread(target=send) for _ in range(6)]
    for sender in senders:
        sender.start()
    wait_until(lambda: len(acknowledged) > 150)
    server.stop()
    for sender in senders:
        sender.join()
    with sqlite3.connect(workspace / "ledger.db") as ledger:
        assert {row[0] for row in ledger.execute("SELECT event_id FROM feedback")} >= {
            *acknowledged
        }
