"""What the process of a stage does, whether DVC started it or the fork server did."""

import os
import sys
from functools import partial
from pathlib import Path

from ...components.runtime import progress
from ..pipeline.plan import Plan, write_plan
from ..pipeline.stages import TRAINING_STAGES
from ..workspace.folder import Workspace
from .launching import launch
from .lifetime import OWNER
from .stage_work import attempt, work_on


def report_on(stage: str) -> int:
    """Run it in the current folder, and say how it ended. Returns the exit status."""
    workspace = Workspace(Path.cwd())
    activity, in_flow = workspace.activity, OWNER in os.environ
    if in_flow:
        activity.update(stage, "starting")
        progress.listener.set(partial(activity.update, stage))
    outcome = attempt(partial(run_stage, workspace, stage))
    if in_flow:
        activity.end(stage, outcome)
    elif outcome:
        print(*outcome.values(), file=sys.stderr, flush=True)
    return 1 if outcome else 0


def run_stage(workspace: Workspace, stage: str) -> None:
    is_training = stage.partition("@")[0] in TRAINING_STAGES
    if stage == "plan":
        write_plan(workspace)
    elif is_training and (launcher := Plan.read(workspace).compute.launcher):
        launch(workspace, stage, launcher)
    else:
        work_on(workspace, stage)
