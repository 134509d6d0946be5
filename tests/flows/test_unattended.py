import os
import signal
import sqlite3
import subprocess
import sys
import threading

import polars as pl
import psutil
import pytest
from chronorec.flows.workspace.folder import Workspace
from chronorec.flows.workspace.params import read_yaml
from processes import Command, is_gone, wait_until, webhook
from support import add_a_day, aliases, cli, edit_params, next_day

import chronorec
from chronorec import ChronoRecError


def test_a_schedule_retries_picks_up_new_events_and_a_server_switches(workspace, serve, tmp_path):
    folder, day = workspace / "daily", next_day(workspace)
    data = read_yaml(workspace / "params.yaml")["data"]
    edit_params(workspace, generators={}, data=data | {"events": [*data["events"], "daily"]})
    assert "not a cron" in cli("schedule", "--cron", "nightly", "-w", workspace, status=2).stderr
    server, versions, stop = serve(workspace), [], threading.Event()
    exported = day.row(-1, named=True)
    again = {
        "user_id": exported["user_id"],
        "item_id": exported["item_id"],
        "time": exported["timestamp"] + 2,
    }
    only_here = again | {"user_id": "from the service"}
    server.post(
        "/events",
        [one | {"event_id": n, "type": "impression"} for n, one in enumerate([again, only_here])],
    )

    def keep_asking():
        while not stop.wait(0.05):
            answer = server.client.post("/rank", json={"user_id": "u1", "candidates": ["d1"]})
            versions.append(answer.json().get("model_version"))

    asker = threading.Thread(target=keep_asking)
    asker.start()
    arguments = ["schedule", "-w", workspace, "--cron", "* * * * * */3", "--retry-seconds", 4]
    schedule = Command(arguments, tmp_path / "schedule.log", {"PREFECT_RUNNER_POLL_FREQUENCY": "1"})
    try:
        # The folder is missing at the first try, and there at the second.
        wait_until(
            lambda: (
                "AwaitingRetry" in states(workspace, "task_run_state")
                or "Retrying" in states(workspace, "task_run_state")
            ),
            120,
        )
        day.write_parquet(tmp_path / "day.parquet")
        folder.mkdir()
        (tmp_path / "day.parquet").rename(folder / "day.parquet")
        schedule.wait_for("ranker version 2 was promoted", 300)
        schedule.wait_for("nothing had changed")
        assert "already" in cli("schedule", "--cron", "* * * * *", "-w", workspace, status=2).stderr
        wait_until(lambda: versions[-1] == 2, 10)
        children = psutil.Process(schedule.process.pid).children(recursive=True)
        schedule.process.send_signal(signal.SIGTERM)
        schedule.process.wait(60)
    finally:
        stop.set()
        asker.join()
        schedule.stop()
    wait_until(lambda: all(map(is_gone, children)), 30)
    assert versions == sorted(versions)
    assert set(versions) == {1, 2}
    assert Workspace(workspace).report("ingest")["from_feedback"] == 1
    assert aliases(workspace, "ranker") == {"champion": 2, "previous": 1}
    assert "Skipped" in states(workspace, "flow_run_state")
    assert "run failed" not in [note.kind for note in chronorec.notes(workspace)]


def states(root, table):
    try:
        with sqlite3.connect(
            f"file:{root}/.chronorec/prefect-schedule/prefect.db?mode=ro", uri=True
        ) as database:
            return {name for (name,) in database.execute(f"SELECT name FROM {table}")}
    except sqlite3.OperationalError:  # the server has yet to make it
        return set()


def test_the_flow_runs_inside_a_users_own(workspace, tmp_path):
    edit_params(workspace, generators={})
    (tmp_path / "project.py").write_text(
        "from chronorec import keep_fresh\n"
        "from prefect import flow, get_client\n"
        "@flow\n"
        "def nightly(folder):\n"
        "    keep_fresh(folder)\n"
        "    print(*sorted(one.name for one in get_client(sync_client=True).read_flows()))\n"
        f"nightly({str(workspace)!r})\n"
    )
    own = {
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
        "PREFECT_SERVER_UI_ENABLED": "false",
    }
    printed = subprocess.check_output(
        [sys.executable, tmp_path / "project.py"], env=os.environ | own
    )
    assert printed.split() == [b"chronorec-keep-fresh", b"chronorec-run", b"nightly"]


def test_a_broken_feed_stops_the_run_until_a_person_accepts_it(workspace):
    day = next_day(workspace).with_columns(clicked=pl.lit(0))
    with webhook() as (url, messages):
        edit_params(workspace, generators={}, alerts={"webhook": url}, gate={"mode": "manual"})
        add_a_day(workspace, day)
        assert "click rate is 0.0%" in cli("run", "-w", workspace, status=2).stderr
        assert [message["event"] for message in messages] == ["data refused"]
        assert not chronorec.doctor(workspace).passed
        with pytest.raises(ChronoRecError, match="needs a reason"):
            chronorec.run(workspace, accept_data=" ")

        edit_params(workspace, gate={"mode": "manual", "min_test_users": 10**6})
        outcome = chronorec.run(workspace, accept_data="the tracker was off")
        assert outcome.drift.click_rate[1] < outcome.drift.click_rate[0]
        events = [message["event"] for message in messages]
        assert events == ["data refused", "refused"]
        assert "test window has" in messages[1]["text"]
        assert [alarm.name for alarm in chronorec.run(workspace).alarms] == ["refused ranker"]
        assert len(messages) == 2
    assert "the tracker was off" in cli("history", "-w", workspace).stdout
    assert "ALARM" in cli("doctor", "-w", workspace, status=1).stdout
    chronorec.promote(workspace, "ranker", 2, force=True, reason="enough users")
    assert chronorec.doctor(workspace).passed


def test_no_run_brings_back_a_version_that_was_rolled_back(older_workspace):
    root = older_workspace
    edit_params(root, generators={})
    with Workspace(root).locked():
        assert chronorec.rollback(root, "ranker").version == 1
    assert chronorec.gc(root, keep=0).versions == {"generator": [], "ranker": [2]}
    assert chronorec.run(root).decisions == []
    assert aliases(root, "ranker") == {"champion": 1}
