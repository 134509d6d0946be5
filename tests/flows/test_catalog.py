import json
import time

import mlflow
import pytest
from chronorec.components.runtime.files import digest_files
from chronorec.flows.workspace.folder import Workspace
from chronorec.registry.blocklist import FRESH_SECONDS
from chronorec.registry.locations import tracking_uri
from support import cli, edit_params

import chronorec
from chronorec import ChronoRecError

REQUEST = [{"user_id": "u1", "time": 1770033600, "k": 1000}]


def ids(answers):
    return [item["item_id"] for item in answers[0]["items"]]


def test_a_block_reaches_loaded_models_even_during_a_run(workspace, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(workspace))
    loaded = chronorec.load(workspace, "generator").answer
    in_mlflow = mlflow.pyfunc.load_model("models:/generator@champion").predict
    best = ids(loaded(REQUEST))[0]
    assert best in ids(in_mlflow(REQUEST))
    with Workspace(workspace).locked():
        done = cli("catalog", "block", best, "typo", "-w", workspace, "--reason", "sold out")
    assert "No champion knows typo" in done.stdout
    time.sleep(FRESH_SECONDS)
    assert best not in ids(loaded(REQUEST)) + ids(in_mlflow(REQUEST))
    assert ids(chronorec.rank(workspace, [{"candidates": [best]}])) == []
    listed = json.loads(cli("catalog", "blocked", "-w", workspace, "--json").stdout)
    assert {(one["item_id"], one["reason"]) for one in listed} == {
        (best, "sold out"),
        ("typo", "sold out"),
    }
    cli("catalog", "unblock", best, "-w", workspace)
    assert ids(chronorec.recommend(workspace, REQUEST))[0] == best


def test_added_items_need_no_training_and_outlast_retraining_as_blocks_do(workspace, tmp_path):
    file = tmp_path / "new.csv"
    file.write_text("item_id,colour\nnew,red\n")
    with pytest.raises(ChronoRecError, match="at least one of the columns title"):
        chronorec.add_items(workspace, file)
    file.write_text("item_id,title\nnew,Lemon tart\nd1,Not its title\n")
    chronorec.block(workspace, ["d2"])
    trained = digest_files(workspace / "artifacts")
    outcome = chronorec.add_items(workspace, file)
    assert [(d.model, d.version, d.outcome) for d in outcome.decisions] == [
        ("generator", 2, "promoted"),
        ("ranker", 2, "promoted"),
    ]
    assert digest_files(workspace / "artifacts") == trained
    assert "nothing was registered" in cli("catalog", "add", file, "-w", workspace).stdout
    assert len(Workspace(workspace).added_item_files()) == 1

    file.unlink()
    edit_params(workspace, rankers={})
    chronorec.run(workspace)
    assert Workspace(workspace).report("embed")["new_texts"] == 0
    for version, has_new in ((1, False), (2, True), (3, True)):
        found = ids(chronorec.load(workspace, "generator", version).answer(REQUEST))
        assert ("new" in found, "d2" in found, len(found)) == (has_new, False, 119 + has_new)
