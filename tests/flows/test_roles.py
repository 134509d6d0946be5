import ast
import shutil
import subprocess
import sys

import pytest
from chronorec.components.kinds import KINDS
from chronorec.components.roles import ROLES
from chronorec.flows.pipeline import plan
from chronorec.flows.workspace.listing import new_params
from chronorec.flows.workspace.params import read_yaml, validate_params
from chronorec.registry.records import Trial
from support import COLUMNS, REPOSITORY

import chronorec
from chronorec import ChronoRecError, components


def branches_on_roles(source):
    """The lines that compare something with a role's name, or make its section's name from it."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            operands = list(ast.iter_child_nodes(node))
            operands += [one for part in operands for one in getattr(part, "elts", ())]
            if any(isinstance(part, ast.Constant) and part.value in KINDS for part in operands):
                yield node.lineno
        elif isinstance(node, ast.JoinedStr) and ast.unparse(node).endswith(("l}s'", "kind}s'")):
            yield node.lineno


def test_nothing_branches_on_a_roles_name():
    for bad in ('a == "ranker"', 'a in ("generator",)', 'f"{model}s"'):
        assert list(branches_on_roles(bad))
    layers = ("chronorec", "app", "flows", "registry", "components")
    files = [file for layer in layers for file in (REPOSITORY / layer).rglob("*.py")]
    assert not [(file, line) for file in files for line in branches_on_roles(file.read_text())]


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"algorithm": "magic"}, "mine.algorithm: there is no 'magic'. Choose from hybrid, popul"),
        ({"algorithm": ["dte"]}, "mine.algorithm: there is no"),
        ({"algorithm": "transitions", "width": 8}, "mine.width: unknown key. transitions has algo"),
        ({"algorithm": "transitions", "decay": 2}, "mine.decay: Input should be less"),
        ("popularity", "generators.mine: a variant is a mapping"),
    ],
)
def test_a_wrong_variant_is_told_what_there_is(variant, message):
    params = new_params({"events": ["e"], **COLUMNS}).model_dump()
    with pytest.raises(ChronoRecError, match=message):
        validate_params(params | {"generators": {"mine": variant}}, "params.yaml")


def test_a_stored_trial_without_an_algorithm_has_the_default(first_run):
    for model, standings in chronorec.compare(first_run.root).items():
        (trial,) = standings.variants
        older = trial.model_dump()
        assert older["settings"].pop("algorithm") == next(iter(ROLES[model].algorithms))
        assert Trial(**older).settings == trial.settings
        assert "algorithm" not in trial.chosen


@pytest.mark.parametrize("file", ["metrics.py", "report.py", "next_item.py", "refresh.py"])
def test_editing_a_metric_repeats_only_the_evaluations(file, tmp_path, monkeypatch):
    copy = shutil.copytree(REPOSITORY / "components", tmp_path / "components")
    monkeypatch.setattr(components, "__file__", str(copy / "__init__.py"))
    before = plan._code_hashes()
    with (copy / "evaluation" / file).open("a") as source:
        source.write("# edited\n")
    changed = {
        f"code.{group}" for group, now in plan._code_hashes().items() if now != before[group]
    }
    repeated = {
        name
        for name, stage in read_yaml(REPOSITORY / "dvc.yaml")["stages"].items()
        for files in stage.get("do", stage).get("params", ())
        if changed.intersection(*files.values())
    }
    assert repeated == {"evaluate_generator", "evaluate_ranker"}


def modules_of_stages(root, *stages):
    code = (
        "import sys, pathlib\n"
        "from chronorec.flows.execution.stage_work import work_on\n"
        "from chronorec.flows.workspace.folder import Workspace\n"
        "root = pathlib.Path(sys.argv[1])\n"
        "for stage in sys.argv[2:]:\n"
        "    work_on(Workspace(root), stage, root / stage)\n"
        "    print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-P", "-c", code, root, *stages], text=True)
    return [set(line.split()) for line in printed.splitlines()]


def test_a_refresh_runs_no_metric_and_a_rankers_stage_no_generator(workspace):
    stages = "refresh_ranker@dte", "refresh_generator@hybrid"
    *_, after_both = modules_of_stages(workspace, *stages)
    assert "chronorec.components.evaluation.metrics" not in after_both
    (loaded,) = modules_of_stages(workspace, "evaluate_ranker@dte")
    prefix = "chronorec.components.generator."
    parts = {name.removeprefix(prefix).split(".")[0] for name in loaded if name.startswith(prefix)}
    assert parts == {"algorithms", "settings"}


def test_a_baseline_is_registered_served_extended_and_restored(baselines, tmp_path):
    import mlflow.pyfunc
    from chronorec.flows.workspace.folder import Workspace
    from chronorec.registry.bundles import model_folder

    champion = Workspace(baselines).ledger.champion("generator")
    assert champion.trial.settings == {"algorithm": "popularity"}
    request = {"user_id": "u1", "k": 7}
    (answer,) = chronorec.recommend(baselines, [request])
    assert len(answer["items"]) == 7
    logged = mlflow.pyfunc.load_model(str(model_folder(baselines, champion)))
    assert logged.predict([request]) == [answer]

    (reranked,) = chronorec.recommend(baselines, [request | {"rerank": True}])
    assert (len(reranked["items"]), reranked["ranker_version"]) == (7, 1)
    with pytest.raises(ChronoRecError, match="nothing to explain"):
        chronorec.explain(baselines, request)

    restored = chronorec.restore(baselines, "generator", 1, tmp_path / "then", retrain=True)
    assert (restored.repeated, restored.same_weights) == (restored.recorded, True)

    file = tmp_path / "more.csv"
    file.write_text("item_id,title,shop,cuisine,price\nnew,Lemon tart,Harbour,desserts,4.5\n")
    chronorec.add_items(baselines, file)
    (answer,) = chronorec.recommend(baselines, [{"user_id": "u1", "candidates": ["new"]}])
    assert (answer["model_version"], answer["items"][0]["item_id"]) == (2, "new")
