"""An alarm means that a person must act, and acting clears it."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest
from chronorec.components.data.times import DAY, now_micros
from chronorec.flows.operations import disk, health
from chronorec.flows.releases.background import promote_apart
from chronorec.flows.workspace.folder import Workspace
from processes import wait_until, webhook
from support import cli, edit_params

import chronorec
from chronorec import ChronoRecError


def alarms(root):
    return {alarm.name: alarm.detail for alarm in chronorec.doctor(root).alarms}


def click(at):
    ids = {"event_id": "e", "user_id": "u1", "item_id": "d1", "type": "click"}
    return ids | {"time": at, "received": at, "revenue": 0, "context": None}


def test_an_old_log_is_no_alarm_until_the_workspace_has_traffic(first_run, workspace, monkeypatch):
    assert "Alarm" not in first_run.done.stdout
    assert "ALARM" not in cli("doctor", "-w", workspace).stdout
    Workspace(workspace).ledger.feedback.add([click(now_micros())])
    assert list(alarms(workspace)) == ["overdue feed"]
    monkeypatch.setattr(health, "now_micros", lambda: Workspace(workspace).feed().newest + DAY)
    assert alarms(workspace) == {}
    edit_params(workspace, checks={"champion_days": 0.5})
    assert list(alarms(workspace)) == ["old generator", "old ranker"]


def test_a_failure_is_posted_once_and_cleared_by_a_run_with_nothing_to_do(workspace, monkeypatch):
    events = workspace / "simulated/events.csv"
    with webhook() as (url, messages):
        monkeypatch.setenv("CHRONOREC_WEBHOOK", url)
        for outages in (1, 2):
            events.rename(workspace / "away")
            for _ in range(2):
                with pytest.raises(ChronoRecError, match="not a file"):
                    chronorec.run(workspace)
            assert "events.csv is not a file" in alarms(workspace)["last run"]
            (workspace / "away").rename(events)
            assert chronorec.run(workspace).is_idle
            assert alarms(workspace) == {}
            assert [message["event"] for message in messages] == ["run failed"] * outages


def test_a_failure_that_the_ledger_could_not_record_is_not_lost(workspace):
    (workspace / "stores.json").write_text('{"ledger_url": "postgresql://127.0.0.1/x"}')
    with pytest.raises(ChronoRecError, match="ledger of its own"):
        chronorec.run(workspace)
    assert list(alarms(workspace)) == ["ledger"]
    (workspace / "stores.json").unlink()
    assert list(alarms(workspace)) == ["last run"]
    assert chronorec.run(workspace).alarms == []


def test_a_promotion_that_fails_unseen_leaves_a_trace(workspace):
    with pytest.raises(ChronoRecError):
        promote_apart(workspace, "ranker", "gone")
    assert "no ranker variant 'gone'" in alarms(workspace)["promotion"]
    assert "promotion failed" in cli("history", "-w", workspace).stdout
    assert chronorec.run(workspace).alarms == []


def test_missing_weights_are_one_alarm_everywhere_and_a_run_mends_them(workspace, serve):
    champion = Workspace(workspace).ledger.champion("ranker")
    (workspace / champion.location / "weights.safetensors").unlink()
    (detail,) = alarms(workspace).values()
    assert "weights.safetensors" in detail
    server = serve(workspace)
    found = wait_until(lambda: (said := server.client.get("/health").json())["alarms"] and said)
    assert (found["status"], found["alarms"], len(found["problems"])) == ("degraded", [detail], 1)
    outcome = chronorec.run(workspace)
    assert (outcome.registered, outcome.alarms) == ([], [])
    wait_until(lambda: server.client.get("/health").json()["status"] == "ok")
    assert server.version("ranker") == 1


def test_a_damaged_ledger_is_an_alarm_and_is_not_backed_up(workspace, tmp_path):
    Workspace(workspace).ledger.feedback.add([click(1)])
    with closing(sqlite3.connect(workspace / "ledger.db")) as ledger:
        ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'exposures_by_user'"
        (page,), (size,) = (ledger.execute(one).fetchone() for one in (query, "PRAGMA page_size"))
    with (workspace / "ledger.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"torn" * 100)
    checks = json.loads(cli("doctor", "--json", "-w", workspace, status=1).stdout)["checks"]
    assert any("ledger.db is damaged" in check["detail"] for check in checks)
    assert "databases" in [alarm.name for alarm in health.assess(Workspace(workspace)).alarms]
    assert "damaged" in cli("backup", tmp_path / "new", "-w", workspace, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=120m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("it needs to mount a file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(file, leaving=0):
    with suppress(OSError), file.open("ab", buffering=0) as filler:
        while shutil.disk_usage(file.parent).free > leaving:
            filler.write(bytes(4096))


def test_a_disk_warns_as_it_fills_and_once_full_allows_rollback_and_gc(second_run, small_disk):
    root = shutil.copytree(second_run.root, small_disk / "shop")
    assert "ALARM" not in cli("doctor", "-w", root).stdout
    fill(small_disk / "filler", leaving=9 << 20)
    warning = disk.check_disk(Workspace(root))
    assert (warning.passed, warning.affects_serving) == (False, False)
    fill(small_disk / "filler")
    assert "has 0 MB free" in cli("doctor", "-w", root, status=1).stdout
    assert "from generator version 2" in cli("recommend", "--user", "u1", "-w", root).stdout
    assert "version 1 is the champion" in cli("rollback", "generator", "-w", root).stdout
    fill(small_disk / "filler")  # the reserve is gone too
    assert "Generator versions freed: 2" in cli("gc", "--keep", 0, "-w", root).stdout
