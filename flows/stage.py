"""The command that DVC runs for a stage: `python -m chronorec.flows.stage NAME [VARIANT]`."""

import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..components import progress
from ..components.errors import ChronoRecError, PassingError, StageCrashError
from ..components.files import write_text
from .lifetime import OWNER, exit_with_owner
from .stage_server import ADDRESS, ask_server

if TYPE_CHECKING:
    from .workspace import Workspace


_TRAINING = ("generator", "ranker", "refresh_generator", "refresh_ranker")


def run_stage(workspace: "Workspace", stage: str) -> None:
    from .plan import Plan, write_plan

    if stage == "plan":
        write_plan(workspace)
    elif stage.split("@")[0] in _TRAINING and (launcher := Plan.read(workspace).compute.launcher):
        from .launching import launch

        launch(workspace, stage, launcher)
    else:
        work_on(workspace, stage)


def work_on(workspace: "Workspace", stage: str, instead: Path | None = None) -> None:
    """With `instead`, the outputs go to that folder and the workspace is left alone."""
    from .plan import Plan
    from .stages import STAGES, Stage

    started, plan = time.perf_counter(), Plan.read(workspace)
    name, _, variant = stage.partition("@")
    out, report = workspace.output(stage), workspace.report_file(stage)
    if instead:
        out, report = instead, instead / report.name
    for folder in (out, report.parent):
        folder.mkdir(parents=True, exist_ok=True)
    facts = STAGES[name](Stage(workspace, plan, name, variant, out))
    seconds = round(time.perf_counter() - started, 2)
    write_text(report, json.dumps({"seconds": seconds} | facts, indent=2))
    if not instead:
        workspace.checkpoint_file(stage).unlink(missing_ok=True)


def attempt(work: Callable[[], None]) -> dict[str, str]:
    """How it ended. Empty if it succeeded."""
    try:
        work()
    except (PassingError, OSError) as error:
        return {"fault": str(error)}
    except StageCrashError as error:
        return {"crash": str(error)}
    except ChronoRecError as error:
        return {"mistake": str(error)}
    except (Exception, KeyboardInterrupt):
        return {"crash": traceback.format_exc()}
    return {}


def raise_foreseen(outcome: dict[str, str]) -> None:
    """The other way: a user's mistake, or a fault that may pass, as the error that it was."""
    if "mistake" in outcome:
        raise ChronoRecError(outcome["mistake"]) from None
    if "fault" in outcome:
        raise PassingError(outcome["fault"]) from None


def report_on(stage: str) -> int:
    """Run it in the current folder, and say how it ended. Returns the exit status."""
    from .workspace import Workspace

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


if __name__ == "__main__":
    exit_with_owner()
    # Every file is closed by then, and unloading torch in good order takes a third of a second.
    os._exit((ask_server if ADDRESS in os.environ else report_on)("@".join(sys.argv[1:])))
