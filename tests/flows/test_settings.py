import os
import tarfile

import pytest
from chronorec.flows.workspace.folder import Workspace
from chronorec.flows.workspace.params import read_yaml, validate_params
from chronorec.flows.workspace.upgrade_params import without_released_defaults
from chronorec.registry import released_defaults
from chronorec.registry.records import Trial
from ruamel.yaml import YAML
from support import REPOSITORY, add_a_day, cli, edit_params

import chronorec

AS_INIT_WROTE_IT = (
    released_defaults.FILE.read_text()
    .split("\n", 4)[-1]
    .replace("data:\n", 'data:\n  events: ["e"]\n  user_col: u\n  item_col: i\n  time_col: t\n')
    .replace(
        "  # CSV, Parquet or JSON Lines files, folders or patterns. Relative to the workspace.\n",
        "",
    )
    .replace("  any:", "  mine:")
)


def test_init_writes_only_what_was_chosen_and_a_command_lists_the_rest(first_run, tmp_path):
    root = chronorec.init(tmp_path / "new", first_run.root / "simulated/events.csv").workspace
    written = read_yaml(root / "params.yaml")
    assert written.pop("data").keys() == {"events", "user_col", "item_col", "time_col", "label_col"}
    assert written == {"generators": {"hybrid": {}}, "rankers": {"dte": {}}}
    listed = YAML().load(cli("settings", "-w", root).stdout)
    assert listed["generators"]["hybrid"]["codebook"]["levels"] == 3
    assert validate_params(listed, "") == Workspace(root).params()


def test_the_docs_list_every_setting():
    assert chronorec.settings() in (REPOSITORY / "docs/settings.md").read_text()


def test_an_untouched_file_of_an_earlier_release_keeps_only_its_columns():
    upgraded = without_released_defaults(AS_INIT_WROTE_IT)
    assert YAML().load(upgraded) == {
        "data": {"events": ["e"], "user_col": "u", "item_col": "i", "time_col": "t"},
        "generators": {"mine": {}},
        "rankers": {"mine": {}},
    }
    assert len(upgraded.splitlines()) < 20
    assert without_released_defaults(upgraded) == upgraded


def test_an_edited_file_keeps_its_choices_and_comments():
    edited = (
        AS_INIT_WROTE_IT.replace(
            "    width: 128", "    # 256 was too slow\n    width: 128  # for now"
        )
        .replace("      levels: 3", "      levels: 4  # a large catalogue")
        .replace("    tower: [64, 32]", "    tower:\n      - 64\n      - 32")
        .replace("\nrankers:", "\nrankers:  # two of them\n  braces: {width: 64}")
        .replace('mode: "auto"', "mode: manual")
    )
    upgraded = without_released_defaults(edited)
    assert {name: part for name, part in YAML().load(upgraded).items() if name != "data"} == {
        "generators": {"mine": {"codebook": {"levels": 4}}},
        "rankers": {"braces": {"width": 64}, "mine": {}},
        "gate": {"mode": "manual"},
    }
    for comment in (
        "256 was too slow",
        "width: 128  # for now",
        "a large catalogue",
        "two of them",
    ):
        assert f"# {comment}" in upgraded


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_stored_workspaces_settings_keep_their_meaning(number):
    with tarfile.open(REPOSITORY / f"tests/formats/workspace-{number}.tar.xz") as archive:
        before = archive.extractfile("workspace/params.yaml").read().decode()
    after = without_released_defaults(before)
    assert len(after) < len(before)
    assert validate_params(YAML().load(after), "") == validate_params(YAML().load(before), "")


def test_a_setting_that_is_newer_than_a_trial_is_no_difference(first_run):
    for model in ("generator", "ranker"):
        (trial,) = chronorec.compare(first_run.root)[model].variants
        older = trial.model_dump()
        del older["settings"]["patience"]
        assert Trial(**older).settings == trial.settings


def test_new_defaults_that_are_clearly_worse_are_tried_once(workspace, tmp_path):
    """Every process of the run is given a release whose ranker hardly learns by default."""
    (tmp_path / "sitecustomize.py").write_text(
        "from chronorec.components.ranker.settings import RankerSettings as kind\n"
        "kind.model_fields['learning_rate'].default = 1e-6\n"
        "kind.model_rebuild(force=True)\n"
    )
    new_release = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    edit_params(workspace, generators={})
    printed = cli("run", "-w", add_a_day(workspace), **new_release).stdout
    assert "defaults are clearly worse" in printed
    assert "Ranker version 3 is the champion" in printed
    printed += (later := cli("run", "-w", add_a_day(workspace), **new_release).stdout)
    assert "Ranker version 4 is the champion: it has the champion's settings" in later
    assert "incumbent" not in later
    assert "Alarm" not in printed
