"""What a run remembers of its files, and that `ingest` reads what the plan hashed."""

import os
import threading
import time
from contextlib import contextmanager

import polars as pl
import pytest
from chronorec.components.data.reading import unfinished
from chronorec.components.errors import TransientError
from chronorec.flows.execution.stage_work import work_on
from chronorec.flows.pipeline.plan import Plan, write_plan
from chronorec.flows.workspace.folder import Workspace
from support import SIMULATION

import chronorec

EVENTS, MENU = chronorec.simulate(SIMULATION)
CONTENT = {
    "events.csv": EVENTS.select("timestamp", "user_id", "item_id").write_csv()
    + "1769000000,u1,d119\n",
    "menu.csv": MENU.select("item_id", "title").write_csv(),
}


def write(file, text):
    file.write_text(text)
    os.utime(file, (time.time() - 3600,) * 2)


@pytest.fixture
def workspace(tmp_path):
    for name, text in CONTENT.items():
        write(tmp_path / name, text)
    created = chronorec.init(tmp_path / "ws", *(tmp_path / name for name in CONTENT))
    write_plan(workspace := Workspace(created.workspace))
    return workspace


@pytest.mark.parametrize("name", CONTENT)
def test_a_file_that_has_lost_its_final_line_break_is_not_planned(workspace, tmp_path, name):
    write(tmp_path / name, CONTENT[name][:-2])
    for _ in range(2):
        with pytest.raises(TransientError, match="which it had before"):
            write_plan(workspace)
    write(tmp_path / name, CONTENT[name][:-2] + "\n")
    write_plan(workspace)


@pytest.mark.parametrize("name", CONTENT)
def test_ingest_refuses_files_that_the_plan_did_not_hash(workspace, tmp_path, name):
    write(tmp_path / name, "".join(CONTENT[name].splitlines(keepends=True)[:-1]))
    with pytest.raises(TransientError, match="changed as the run began"):
        work_on(workspace, "ingest")
    write_plan(workspace)
    work_on(workspace, "ingest")


@contextmanager
def appending(file):
    """Each write stops inside a last cell."""

    def append(text):
        with file.open("a") as log:
            log.write(text)

    def keep_appending():
        while not done.wait(0.005):
            append("9\n1769000001,late,d11")

    append("1769000001,late,d11")
    done, thread = threading.Event(), threading.Thread(target=keep_appending)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def ingested(workspace):
    work_on(workspace, "ingest")
    return pl.read_parquet(workspace.output("ingest") / "events.parquet")


def test_a_growing_log_is_read_as_far_as_it_was_planned(tmp_path, monkeypatch):
    monkeypatch.setattr(unfinished, "_writers", lambda files: {file: [] for file in files})
    (tmp_path / "logs").mkdir()
    write(log := tmp_path / "logs/events.csv", CONTENT["events.csv"])
    with appending(log):
        workspace = Workspace(chronorec.init(tmp_path / "ws", log.parent).workspace)
        write_plan(workspace)
        write(log.with_name("new.csv"), "timestamp,user_id,item_id\n1769000002,new,d1\n")
        events, plan = ingested(workspace), Plan.read(workspace)
        write_plan(workspace)
        assert "new" in ingested(workspace)["user_id"]
    assert "new" not in events["user_id"]
    assert set(events.filter(user_id="late")["item_id"]) == {"d119"}

    log.with_name("new.csv").unlink()
    write(log, log.read_text()[: dict(plan.sizes)[str(log)]])
    write_plan(workspace)
    assert Plan.read(workspace).files == plan.files
    assert ingested(workspace).equals(events)


def test_a_log_that_has_begun_anew_is_refused_once(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(unfinished, "PATIENCE_SECONDS", 0.3)
    write(tmp_path / "events.csv", "timestamp,user_id,item_id\n")
    with appending(tmp_path / "events.csv"):
        with pytest.raises(TransientError, match="still being written"):
            write_plan(workspace)
        write_plan(workspace)
