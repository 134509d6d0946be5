import json
import sqlite3

import mlflow
import pandas as pd
import psutil
import pytest
from chronorec.flows.workspace.params import read_yaml
from chronorec.registry.locations import tracking_uri
from support import assert_same_answers, cli

import chronorec

REQUESTS = [
    {"id": 1, "user_id": "u1", "time": 1770033600, "k": 5},
    {"id": "b", "time": 1770033600, "history": [{"item_id": "d5", "time": "2026-02-01T12:00:00Z"}]},
    {"id": 3, "user_id": "nobody", "time": 1770033600},
]


@pytest.fixture
def client(first_run):
    uri = tracking_uri(first_run.root)
    return mlflow.MlflowClient(uri, uri)


def test_the_output_shows_baselines_and_next_steps_without_noise(first_run):
    assert first_run.done.stderr == ""
    for words in (
        *("(popularity)", "(trend)", "(favourites)", "(nearest-text)", "(item click rate)"),
        *("simulated test events", "Generator version 1 is the champion", "recommend --user"),
    ):
        assert words in first_run.done.stdout
    assert len(first_run.done.stdout.splitlines()) < 45


def test_nothing_leaves_the_loopback_or_outlives_the_command(first_run):
    records = [line.split() for line in first_run.log.read_text().splitlines()]
    assert {"socket.bind", "socket.connect"} <= {event for _, event, _ in records}
    assert {host for _, _, host in records} <= {"127.0.0.1", "::1", "localhost"}
    started = {int(pid) for pid, event, _ in records if event == "start"}
    assert len(started) >= 13
    assert not any(map(psutil.pid_exists, started))


def test_prefect_ran_every_stage_of_the_graph_as_a_task(first_run):
    with sqlite3.connect(first_run.root / ".chronorec/prefect/prefect.db") as database:
        tasks = dict(database.execute("SELECT name, state_type FROM task_run"))
        assert database.execute("SELECT state_type FROM flow_run").fetchall() == [("COMPLETED",)]
    stages = read_yaml(first_run.root / "dvc.lock")["stages"].keys()
    assert len(stages) == 11
    assert tasks.keys() >= {*stages, "register generator", "gate generator 1", "gate ranker 1"}
    assert set(tasks.values()) == {"COMPLETED"}


def test_prefect_knows_what_each_task_waited_for(first_run):
    with sqlite3.connect(first_run.root / ".chronorec/prefect/prefect.db") as database:
        rows = database.execute("SELECT id, name, task_inputs FROM task_run").fetchall()
    needs = {name: {other for key, other, _ in rows if key in inputs} for _, name, inputs in rows}
    assert needs["split"] == {"check data", "plan"}
    assert needs["generator@hybrid"] == {"plan", "split", "embed", "codebook@hybrid"}
    assert needs["refresh_ranker@dte"] == {"plan", "split", "embed", "ranker@dte"}
    assert "refresh_ranker@dte" in needs["register ranker"]
    assert needs["gate ranker 1"] == {"choose ranker", "register ranker"}


def test_mlflow_holds_settings_hash_curves_metrics_and_timings(first_run, client):
    version = client.get_model_version_by_alias("generator", "champion")
    run, trial = (
        client.get_run(version.run_id).data,
        chronorec.compare(first_run.root)["generator"].variants[0],
    )
    assert (run.params["width"], run.params["codebook.levels"]) == ("32", "3")
    assert run.params["data_hash"] == version.tags["data_hash"] == trial.data_hash
    assert run.tags["data"] == "simulated"
    assert run.metrics["test/hr_at_10"] == trial.report.test["model"]["hr@10"].value
    assert {
        "baseline/trend/hr_at_10",
        "embed/seconds",
        "refresh_generator/seconds",
    } < run.metrics.keys()
    curve = [
        point.value for point in client.get_metric_history(version.run_id, "generator/train_loss")
    ]
    assert len(curve) == run.metrics["generator/epochs"]
    assert curve[-1] < curve[0]
    assert version.tags["trained_through"].startswith("2026-01-2")


@pytest.mark.parametrize(("model", "command"), [("generator", "recommend"), ("ranker", "rank")])
def test_a_moved_workspace_answers_alike_through_mlflow_and_the_command(
    first_run, workspace, tmp_path, monkeypatch, model, command
):
    extra = {"candidates": ["d1", "d50", "d99"]} if model == "ranker" else {}
    requests = [request | extra for request in REQUESTS]
    (tmp_path / "in.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, requests)))
    hidden = first_run.root.rename(first_run.root.with_name("hidden"))
    try:
        cli(command, "-w", workspace, "--requests", "in.jsonl", "--out", "out.jsonl", cwd=tmp_path)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(workspace))
        loaded = mlflow.pyfunc.load_model(f"models:/{model}@champion")
    finally:
        hidden.rename(first_run.root)
    answers = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [answer["model_version"] for answer in answers] == [1, 1, 1]
    assert_same_answers(loaded.predict(requests), answers)
    assert_same_answers(loaded.predict(pd.DataFrame(requests)), answers)
    assert_same_answers(getattr(chronorec, command)(workspace, requests), answers)


def test_mlflow_loads_from_a_folder_with_an_awkward_name(first_run, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(first_run.root))
    loaded = mlflow.pyfunc.load_model("models:/generator@champion")
    assert_same_answers(loaded.predict(REQUESTS), chronorec.recommend(first_run.root, REQUESTS))


def test_a_version_holds_no_pickle(first_run):
    suffixes = {
        file.suffix for file in (first_run.root / "mlartifacts").rglob("*") if file.is_file()
    }
    assert suffixes == {"", ".json", ".lock", ".parquet", ".safetensors", ".txt", ".yaml"}


def test_compare_and_history(first_run):
    standings = json.loads(cli("compare", "-w", first_run.root, "--json").stdout)
    assert standings["ranker"]["aliases"]["champion"] == 1
    found = standings["generator"]["variants"][0]["report"]["test"]["model"]["hr@10"]
    assert found["low"] < found["value"] < found["high"]
    table = cli("compare", cwd=first_run.root).stdout
    assert f"{found['value']:.1%}" in table
    assert "repeat" in table
    assert "perplexity" in table
    decisions = json.loads(cli("history", "-w", first_run.root, "--json").stdout)
    assert [decision["outcome"] for decision in decisions] == ["promoted"] * 2


def test_recommend_for_one_user_or_all(first_run):
    table = cli("recommend", "-w", first_run.root, "--user", "u1", "-k", 3).stdout
    assert len(table.splitlines()) == 6
    lines = cli("recommend", "-w", first_run.root, "--all-users").stdout.splitlines()
    assert len({json.loads(line)["id"] for line in lines}) == len(lines) > 200


def test_rerank_and_explain_use_the_champion_ranker(first_run, monkeypatch):
    table = cli("recommend", "-w", first_run.root, "--user", "u1", "--rerank").stdout
    assert "from generator version 1 and ranker version 1" in table
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(first_run.root))
    requests = [request | {"rerank": True} for request in REQUESTS]
    answers = mlflow.pyfunc.load_model("models:/generator@champion").predict(requests)
    assert [answer["ranker_version"] for answer in answers] == [1, 1, 1]
    assert_same_answers(answers, chronorec.recommend(first_run.root, requests))
    half_life = chronorec.explain(first_run.root, {"user_id": "u1"}).scales.half_life
    assert (
        f"halves every {half_life}" in cli("explain", "-w", first_run.root, "--user", "u1").stdout
    )


def test_whoever_may_read_a_versions_manifest_may_read_its_weights(first_run):
    for manifest in (manifests := list(first_run.root.glob("mlartifacts/**/bundle.json"))):
        modes = {file.stat().st_mode for file in manifest.parent.glob("*.safetensors")}
        assert modes == {manifest.stat().st_mode}
    assert len(manifests) == 2


def test_a_bad_line_leaves_the_old_answers(first_run, tmp_path):
    requests, answers = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    requests.write_text('{"user_id": "u1"}\n{"user_id": \n')
    answers.write_text("yesterday")
    done = cli(
        "recommend", "-w", first_run.root, "--requests", requests, "--out", answers, status=2
    )
    assert "in.jsonl, line 2: Invalid JSON" in done.stderr
    assert answers.read_text() == "yesterday"
    assert sorted(tmp_path.iterdir()) == [requests, answers]
