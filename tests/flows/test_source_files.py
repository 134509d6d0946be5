"""What a run remembers of its files, and that `ingest` reads what the plan hashed."""

import os
import time

import pytest
from chronorec.components.errors import PassingError
from chronorec.flows.plan import write_plan
from chronorec.flows.stage import work_on
from chronorec.flows.workspace import Workspace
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
        with pytest.raises(PassingError, match="which it had before"):
            write_plan(workspace)
    write(tmp_path / name, CONTENT[name][:-2] + "\n")
    write_plan(workspace)


@pytest.mark.parametrize("name", CONTENT)
def test_ingest_refuses_files_that_the_plan_did_not_hash(workspace, tmp_path, name):
    write(tmp_path / name, "".join(CONTENT[name].splitlines(keepends=True)[:-1]))
    with pytest.raises(PassingError, match="changed as the run began"):
        work_on(workspace, "ingest")
    write_plan(workspace)
    work_on(workspace, "ingest")
