"""The command that DVC runs for a stage: `python -m chronorec.flows.stage NAME [VARIANT]`."""

import json
import os
import sys
import time
import traceback
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..components import progress
from ..components.errors import ChronoRecError, PassingError
from ..components.files import write_text
from .lifetime import OWNER, exit_with_owner
from .stage_server import ADDRESS, ask_server

if TYPE_CHECKING:
    from .workspace import Workspace


def run_stage(workspace: "Workspace", stage: str) -> None:
    from .plan import Plan, write_plan

    if stage == "plan":
        write_plan(workspace)
        return
    from .stages import STAGES, Stage

    started = time.perf_counter()
    name, _, variant = stage.partition("@")
    out, report = workspace.output(stage), workspace.report_file(stage)
    for folder in (out, report.parent):
        folder.mkdir(parents=True, exist_ok=True)
    facts = STAGES[name](Stage(workspace, Plan.read(workspace), variant, out))
    seconds = round(time.perf_counter() - started, 2)
    write_text(report, json.dumps({"seconds": seconds} | facts, indent=2))


def report_on(stage: str) -> int:
    """Run it in the current folder, and say how it ended. Returns the exit status."""
    from .workspace import Workspace

    workspace = Workspace(Path.cwd())
    activity, in_flow = workspace.activity, OWNER in os.environ
    if in_flow:
        activity.update(stage, "starting")
        progress.listener.set(partial(activity.update, stage))
    outcome = {}
    try:
        run_stage(workspace, stage)
    except (PassingError, OSError) as error:
        outcome = {"fault": str(error)}
    except ChronoRecError as error:
        outcome = {"mistake": str(error)}
    except (Exception, KeyboardInterrupt):
        outcome = {"crash": traceback.format_exc()}
    if in_flow:
        activity.end(stage, outcome)
    elif outcome:
        print(*outcome.values(), file=sys.stderr, flush=True)
    return 1 if outcome else 0


if __name__ == "__main__":
    exit_with_owner()
    # Every file is closed by then, and unloading torch in good order takes a third of a second.
    os._exit((ask_server if ADDRESS in os.environ else report_on)("@".join(sys.argv[1:])))
