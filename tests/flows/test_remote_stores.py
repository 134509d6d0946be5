"""With PostgreSQL and an MLflow server, which bin/with-stores starts."""

import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor

import mlflow
import pytest
from chronorec.flows.workspace.folder import Workspace
from processes import wait_until
from stores import MLFLOW, needs_stores
from support import (
    TINY_GENERATOR,
    TINY_RANKER,
    add_a_day,
    aliases,
    assert_same_answers,
    cli,
    edit_params,
)

import chronorec
from chronorec import ChronoRecError


@pytest.fixture
def places(postgres):
    return {"ledger_url": postgres, "mlflow_url": MLFLOW, "mlflow_prefix": f"{uuid.uuid4().hex}."}


def test_a_password_is_never_stored(first_run, tmp_path):
    events = first_run.root / "simulated/events.csv"
    with pytest.raises(ChronoRecError, match="PGPASSWORD") as refusal:
        chronorec.init(tmp_path / "new", events, ledger_url="postgresql://me:hunter2@127.0.0.1/x")
    assert "hunter2" not in str(refusal.value)
    assert not (tmp_path / "new").exists()


@needs_stores
def test_the_whole_flow(first_run, places, serve, tmp_path, monkeypatch):
    root, elsewhere = tmp_path / "trainer", tmp_path / "server"
    files = shutil.copytree(first_run.root / "simulated", root / "simulated")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in places.items()]
    cli("init", root, "--events", files / "events.csv", *options)
    edit_params(root, generators={"hybrid": TINY_GENERATOR}, rankers={"dte": TINY_RANKER})
    assert cli("run", "-w", root).stderr == ""
    assert not list(root.glob("*.db"))
    with pytest.raises(ChronoRecError, match="--mlflow-prefix"):
        chronorec.init(elsewhere, files / "events.csv", **places | {"ledger_url": None})

    # Another machine has only the two URLs, and downloads what it serves.
    assert "serves what another" in cli("init", elsewhere, *options).stdout
    with pytest.raises(ChronoRecError, match="only serves"):
        chronorec.run(elsewhere)
    server, request = (
        serve(elsewhere),
        {"user_id": "u1", "time": 1770033600, "candidates": ["d1", "d2"]},
    )
    monkeypatch.setenv("MLFLOW_TRACKING_URI", MLFLOW)
    loaded = mlflow.pyfunc.load_model(f"models:/{places['mlflow_prefix']}ranker@champion")
    assert_same_answers(loaded.predict(request), [server.post("/rank", request)])
    click = {
        "event_id": "e",
        "type": "click",
        "user_id": "fed",
        "item_id": "d1",
        "time": 1769000000,
    }
    assert server.post("/events", [click, click]) == {"stored": 1, "ignored": 1}
    assert "fallback" not in server.post("/recommend", {"user_id": "fed"})

    edit_params(root, generators={})
    add_a_day(root)
    chronorec.run(root)
    assert Workspace(root).report("ingest")["from_feedback"] == 1
    assert aliases(root, "ranker") == {"champion": 2, "previous": 1}
    wait_until(lambda: server.version("ranker") == 2, 30)

    chronorec.start_experiment(root, "t", "ranker", 1, shares=(0.5, 0.5))
    wait_until(lambda: "experiments" in server.post("/rank", request), 30)
    wait_until(lambda: sum(chronorec.experiment_report(root, "t").results.users.values()) == 1)
    assert chronorec.forget(root, ["u1"]).feedback >= 1
    assert server.post("/rank", request)["fallback"] == "no_history"

    def roll_back(_):
        try:
            return chronorec.rollback(root, "ranker").version
        except ChronoRecError:
            return None

    with ThreadPoolExecutor(4) as pool:
        assert list(filter(None, pool.map(roll_back, range(4)))) == [1]
    wait_until(lambda: server.version("ranker") == 1, 30)
    assert chronorec.doctor(elsewhere).passed
    wait_until(lambda: not (elsewhere / "mlartifacts/copies/ranker-2").exists(), 10)
    assert chronorec.gc(root, keep=0).versions["ranker"] == [2]
    assert aliases(root, "ranker") == {"champion": 1}
    assert chronorec.restore(root, "generator", 1, tmp_path / "restored").data.exists()
