import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from chronorec.flows.workspace.folder import Workspace
from support import add_a_day, aliases, cli, edit_params

import chronorec
from chronorec import ChronoRecError

USER = "u123"


def dvc(root, *arguments):
    variables = {"DVC_SITE_CACHE_DIR": str(root / ".chronorec/dvc"), "DVC_NO_ANALYTICS": "1"}
    command = [Path(sys.executable).with_name("dvc"), "-q", *arguments]
    subprocess.run(command, cwd=root, env=variables, check=True)


def test_a_copied_workspace_retrained_with_its_original_gone(second_run):
    assert "Drift from the champion's data" in second_run.done.stdout
    for model in ("generator", "ranker"):
        assert aliases(second_run.root, model) == {"champion": 2, "previous": 1}


def test_an_old_versions_data_comes_back_from_a_remote_and_trains_the_same(
    older_workspace, tmp_path
):
    root = older_workspace
    dvc(root, "remote", "add", "--default", "store", tmp_path / "remote")
    dvc(root, "push")
    for folder in (".dvc/cache", "artifacts", "simulated"):
        shutil.rmtree(root / folder)
    for model in ("generator", "ranker"):
        found = chronorec.restore(root, model, 1, tmp_path / model, retrain=True)
        assert (found.same_data, found.same_weights, found.repeated) == (True, True, found.recorded)
    assert "not empty" in cli("restore", "ranker", 2, root, "-w", root, status=2).stderr
    dvc(root, "pull")
    assert (root / "artifacts/refresh_ranker/dte/weights.safetensors").exists()


def test_gc_frees_only_what_nothing_needs(older_workspace, tmp_path):
    root = older_workspace
    (root / "mine.txt").write_text("an earlier draft")
    dvc(root, "add", "mine.txt")
    (root / "mine.txt.dvc").rename(tmp_path / "in an earlier commit")
    edit_params(root, generators={})
    add_a_day(root)
    chronorec.run(root)
    chronorec.start_experiment(root, "t", "ranker", 1)
    assert chronorec.gc(root, keep=0).versions == {"generator": [], "ranker": []}
    chronorec.stop_experiment(root, "t")
    assert chronorec.gc(root, keep=3).versions["ranker"] == []
    first = root / Workspace(root).ledger.find_version("ranker", number=1).location
    assert "to free: 1." in cli("gc", "--keep", 0, "--dry-run", "-w", root).stdout
    assert first.exists()
    assert chronorec.gc(root, keep=0).freed_bytes > 0
    assert not first.exists()
    assert aliases(root, "ranker") == {"champion": 3, "previous": 2}
    with pytest.raises(ChronoRecError, match="was freed"):
        chronorec.load(root, "ranker", 1)
    assert chronorec.restore(root, "generator", 1, tmp_path / "first").same_data
    assert chronorec.rollback(root, "ranker").version == 2
    assert chronorec.run(root).ran == []
    cached = [file for file in (root / ".dvc/cache/files").rglob("*") if file.is_file()]
    assert b"an earlier draft" in map(Path.read_bytes, cached)


def files_with_the_user(root):
    found = []
    for file in (file for file in root.rglob("*") if file.is_file()):
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            content = pl.read_parquet(content).select(pl.selectors.string()).write_csv().encode()
        if USER.encode() in content:
            found.append(file.relative_to(root).as_posix())
    return found


def test_a_forgotten_user_is_in_no_store_and_stays_out(older_workspace, serve, tmp_path):
    root, server = older_workspace, serve(older_workspace)
    click = {"event_id": 1, "type": "click", "user_id": USER, "item_id": "d1"}
    server.post("/events", click)
    events = (root / "simulated/events.csv").read_bytes()
    (root / "simulated/events.csv").write_bytes(events + f"u1,d1,{USER},1,1\n".encode())
    assert USER in cli("run", "-w", root, status=2).stderr
    (root / "simulated/events.csv").write_bytes(events)
    assert any("prefect.db" in name for name in files_with_the_user(root))
    assert len(files_with_the_user(root)) > 10
    other = chronorec.recommend(root, [{"user_id": "u1", "time": 1770033600}])

    printed = cli("forget", USER, "-w", root).stdout
    assert "simulated/events.csv" in printed
    assert "trained weights" in printed
    assert "'[forgotten]' is not" in chronorec.doctor(root).last_run.text
    assert server.post("/events", click | {"event_id": 2}) == {"stored": 0, "ignored": 1}
    assert server.post("/recommend", {"user_id": USER})["fallback"] == "trending"
    assert files_with_the_user(root) == ["simulated/events.csv"]
    assert chronorec.recommend(root, [{"user_id": "u1", "time": 1770033600}]) == other

    chronorec.rollback(root, "generator")
    assert chronorec.recommend(root, [{"user_id": USER}])[0]["fallback"] == "trending"
    assert not chronorec.restore(root, "ranker", 1, tmp_path / "restored").same_data
    assert files_with_the_user(tmp_path / "restored") == []
    edit_params(root, generators={})
    assert len(chronorec.run(root).registered) == 1
    assert Workspace(root).report("ingest")["left_out"]["forgotten user"] > 0
    assert files_with_the_user(root) == ["simulated/events.csv"]


@pytest.mark.parametrize("forgets", ["owner", "borrower"])
def test_forgetting_leaves_a_shared_cache_to_the_others(first_run, tmp_path, forgets):
    roots = {
        name: shutil.copytree(first_run.root, tmp_path / name) for name in ("owner", "borrower")
    }
    dvc(roots["borrower"], "cache", "dir", roots["owner"] / ".dvc/cache")
    chronorec.gc(roots["borrower"])
    root = roots.pop(forgets)
    assert any("DVC cache" in place for place in chronorec.forget(root, [USER]).out_of_reach)
    chronorec.gc(root, keep=0)
    assert not chronorec.restore(root, "ranker", 1, tmp_path / "own").same_data
    assert chronorec.restore(*roots.values(), "ranker", 1, tmp_path / "other").same_data
