"""`restore`: a version's data out of DVC, and its training repeated on it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ...components.errors import ChronoRecError, StageCrashError
from ...components.evaluation.report import MODEL, Report
from ...components.kinds import Kind, require_kind
from ...components.roles import ROLES
from ...components.runtime.files import digest_files, write_text
from ...registry.bundles import local_bundle, model_folder, purge_file
from ...registry.records import Version
from ..execution.environment import STAGE_MODULE, share_cores, stage_environment
from ..pipeline.data_versions import data_version_of, keep_data_versions
from ..pipeline.dvc_adapter import open_dvc
from ..pipeline.graph import Graph
from ..pipeline.plan import Plan
from ..serving.loading import require_version
from ..workspace.folder import PathName, Workspace
from ..workspace.params import read_yaml, to_yaml

_LAST_STEPS = ("evaluate", "refresh")


class Restored(BaseModel):
    data: Path
    """The folder of events.parquet and catalog.parquet, as they were after cleaning."""
    same_data: bool
    """False if a user has been forgotten since."""
    metric: str
    recorded: float
    repeated: float | None = None
    same_weights: bool | None = None
    bundle: Path | None = None


def restore(
    workspace: PathName, model: Kind, version: int, folder: PathName, *, retrain: bool = False
) -> Restored:
    """Into a new folder. The data is pulled from DVC's default remote if the cache lacks it."""
    opened, target = Workspace.open(workspace), Workspace(Path(folder).resolve())
    if target.root.exists() and any(target.root.iterdir()):
        raise ChronoRecError(f"{target.root} is not empty. Choose a new folder.")
    chosen, data = require_version(opened, require_kind(model), version), target.output("ingest")
    bundle, trial = local_bundle(opened.root, opened.ledger, chosen), chosen.trial
    with opened.locked(), open_dvc(opened) as dvc:
        keep_data_versions(opened)
        with dvc.checked_out(data_version_of(opened, trial.data_hash), pull=True) as stored:
            shutil.copytree(stored, data)
    purge_file(data / "events.parquet", opened.ledger.feedback.forgotten())
    restored = Restored(
        data=data,
        same_data=digest_files(data) == trial.data_hash,
        metric=trial.report.primary,
        recorded=trial.primary.value,
    )
    if retrain:
        _repeat_training(opened, chosen, target)
        evaluation = target.output(f"evaluate_{model}@{trial.variant}") / "report.json"
        report = Report.model_validate_json(evaluation.read_bytes())
        restored.repeated = report.test[MODEL][report.primary].value
        restored.bundle = target.output(f"refresh_{model}@{trial.variant}")
        weights = {digest_files(one, pattern="*.safetensors") for one in (bundle, restored.bundle)}
        restored.same_weights = len(weights) == 1
    return restored


def _repeat_training(workspace: Workspace, version: Version, target: Workspace) -> None:
    """With the settings that the version's own dvc.lock recorded."""
    model, trial = version.model, version.trial
    locked = read_yaml(model_folder(workspace.root, version) / "dvc.lock")["stages"]
    graph, last = _graph_in(locked), (f"{step}_{model}@{trial.variant}" for step in _LAST_STEPS)
    # A ranker of format 1 did not read the embedded text.
    stages = [stage for stage in graph.leading_to("embed", *last) if stage != "ingest"]
    settings: dict[str, object] = {"embed": {}, "code": {}}
    settings |= {role.section: {} for role in ROLES.values()}
    for stage in locked.keys() & {"ingest", *stages}:
        recorded = locked[stage]["params"]["artifacts/plan.yaml"]
        settings |= {name: value for name, value in recorded.items() if "." not in name}
    settings["compute"] = workspace.params().compute
    plan = Plan.model_validate(settings | {ROLES[model].section: {trial.variant: trial.settings}})
    write_text(target.plan_file, to_yaml(plan.model_dump(mode="json")))
    if workspace.text_cache.exists():
        shutil.copytree(workspace.text_cache, target.text_cache)
    environment = os.environ | stage_environment(workspace, share_cores(workspace.params())[1])
    target.private.mkdir(exist_ok=True)
    target.activity.reset()
    for stage in stages:
        command = [sys.executable, "-P", "-m", STAGE_MODULE, *stage.split("@")]
        if subprocess.run(command, cwd=target.root, env=environment, check=False).returncode:
            raise StageCrashError(f"The stage {stage} failed: {target.activity.outcome(stage)}")


def _graph_in(locked: dict[str, Any]) -> Graph:
    """The graph of our own stages, as a dvc.lock recorded it."""
    ours = {name: stage for name, stage in locked.items() if STAGE_MODULE in stage["cmd"]}
    maker = {out["path"]: name for name, stage in ours.items() for out in stage["outs"]}
    paths = {name: [dep["path"] for dep in stage.get("deps", ())] for name, stage in ours.items()}
    return Graph({name: [maker[p] for p in paths[name] if p in maker] for name in ours})
