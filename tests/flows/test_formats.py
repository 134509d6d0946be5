"""Workspaces as earlier releases stored them, with the answers that those releases gave.

Each archive in tests/formats is a small simulated workspace after one run. They are never remade.
"""

import json
import tarfile

import mlflow
import pytest
from chronorec.flows.workspace.params import read_yaml
from chronorec.registry.locations import tracking_uri
from support import REPOSITORY, assert_same_answers, edit_params

import chronorec


def unpack(number, folder):
    with tarfile.open(REPOSITORY / f"tests/formats/workspace-{number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "workspace"


@pytest.fixture
def released(tmp_path):
    return unpack(1, tmp_path)


def assert_answers_as_released(root, version):
    expected = json.loads((root / "expected-answers.json").read_text())
    for model in ("generator", "ranker"):
        found = chronorec.load(root, model, version).answer(expected["requests"])
        assert_same_answers(found, [one | {"model_version": version} for one in expected[model]])


def test_format_2_opens_whole(tmp_path):
    """Its answers depend on a collected click, a forgotten user and a block."""
    root = unpack(2, tmp_path)
    assert_answers_as_released(root, 1)
    assert [decision.outcome for decision in chronorec.history(root)] == ["promoted"] * 2
    assert [note.kind for note in chronorec.notes(root)] == ["run", "forget", "test"]
    assert chronorec.experiment_report(root, "same").results.users == {"control": 1, "treatment": 0}
    assert not chronorec.restore(root, "ranker", 1, tmp_path / "restored").same_data


def test_format_3_answers_as_it_did(tmp_path):
    assert_answers_as_released(unpack(3, tmp_path), 1)


def test_format_1_answers_as_it_did_and_takes_new_items(released, monkeypatch):
    assert_answers_as_released(released, 1)
    assert [decision.outcome for decision in chronorec.history(released)] == ["promoted"] * 2
    assert [block.item_id for block in chronorec.blocked(released)] == ["d3"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(released))
    loaded = mlflow.pyfunc.load_model("models:/generator@champion")
    assert loaded.predict({"user_id": "u1", "rerank": True})[0]["ranker_version"] == 1

    (released / "new.csv").write_text("item_id,title\nnew,Lemon tart\n")
    assert len(chronorec.add_items(released, released / "new.csv").registered) == 2
    request = {"user_id": "u1", "time": 1770033600, "candidates": ["d1", "d20"]}
    old, new = (chronorec.load(released, "ranker", n).answer([request]) for n in (1, 2))
    assert old[0]["items"] == new[0]["items"]


def test_format_1_retrains_beside_its_champions_settings_with_an_edited_graph(released):
    graph = released / "dvc.yaml"
    graph.write_text(graph.read_text() + "# my own note\n")
    edit_params(released, generators={})
    outcome = chronorec.run(released)
    assert {"ranker@dte", "ranker@incumbent"} < set(outcome.ran)
    assert "# my own note" in graph.read_text()
    assert "artifacts/embed" in read_yaml(graph)["stages"]["ranker"]["do"]["deps"]
    standings = chronorec.compare(released)["ranker"]
    features = {trial.variant: trial.settings["features"] for trial in standings.variants}
    assert set(features["dte"]) - set(features["incumbent"]) == {"rates", "text"}
    assert "log loss changes by" in outcome.decisions[0].evidence[-1].detail
    assert standings.aliases["previous"] == 1
    assert_answers_as_released(released, 1)
