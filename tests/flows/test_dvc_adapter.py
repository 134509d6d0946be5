"""These use DVC's real internals on a small graph, so they fail if a new release changes them."""

import os
import sqlite3
from contextlib import closing

import pytest
from chronorec.flows.pipeline.dvc_adapter import DvcStageError, open_dvc
from chronorec.flows.workspace.folder import Workspace
from chronorec.registry.mlflow_tables import PATH_COLUMNS

GRAPH = """
stages:
  copy: {cmd: "echo chronorec >> ran; mkdir out; cp in out/file", deps: [in], outs: [out]}
  count:
    foreach: [a]
    do: {cmd: "test -s out/file && wc -c < out/file > n", deps: [out], outs: [n]}
"""


@pytest.fixture
def small(tmp_path, monkeypatch):
    (root := tmp_path / "a@b:c" / ".dvc").mkdir(parents=True)
    (root / "config").write_text("[core]\n    no_scm = true\n")
    workspace = Workspace(root.parent)
    workspace.graph_file.write_text(GRAPH)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(os, "chdir")
    yield workspace
    monkeypatch.undo()


def cached(dvc):
    return {file.read_bytes() for file in (dvc.cache / "files").rglob("*") if file.is_file()}


def test_stages_run_and_come_from_the_cache_without_a_change_of_folder(small):
    root = small.root
    with open_dvc(small) as dvc:
        assert dvc.graph() == {"copy": [], "count@a": ["copy"]}
        for content in ("one", "three", "one", "one"):
            (root / "in").write_text(content)
            dvc.reproduce("copy")
            dvc.reproduce("count@a")
            assert int((root / "n").read_text()) == len(content)
        assert (root / "ran").read_text().count("chronorec") == 2
        assert {b"one", b"three"} < cached(dvc)
        dvc.free([])
        assert (b"one" in cached(dvc), b"three" in cached(dvc)) == (True, False)
        (root / "in").write_text("")
        dvc.reproduce("copy")
        with pytest.raises(DvcStageError):
            dvc.reproduce("count@a")


def test_a_folder_is_added_and_checked_out(small):
    (folder := small.root / "data").mkdir()
    (folder / "rows").write_text("kept")
    with open_dvc(small) as dvc:
        dvc.add(folder)
        for _ in range(2):
            with dvc.checked_out(small.root / "data.dvc", pull=True) as out:
                assert (out / "rows").read_text() == "kept"
            assert not folder.exists()
        assert (dvc.shares_cache(), dvc.remotes) == (False, [])


def test_mlflow_keeps_paths_only_where_a_move_repairs_them(first_run):
    found = set()
    with closing(sqlite3.connect(first_run.root / "mlflow.db")) as store:
        for (table,) in store.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall():
            rows = store.execute(f"SELECT * FROM {table}")
            for row in rows.fetchall():
                cells = zip(rows.description, map(str, row), strict=True)
                found |= {(table, about[0]) for about, cell in cells if "/mlartifacts" in cell}
    assert found == set(PATH_COLUMNS)
