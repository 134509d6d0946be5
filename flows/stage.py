"""The command that DVC runs for a stage: `python -m chronorec.flows.stage NAME [VARIANT]`."""

import json
import os
import sys
import time
import traceback
from pathlib import Path

from ..components.errors import ChronoRecError
from ..components.files import write_text
from .lifetime import exit_with_owner
from .plan import Plan, write_plan
from .workspace import Workspace

OUTCOME_FILE = "CHRONOREC_STAGE_OUTCOME"
"""Names the file in which a stage tells the flow that it ran, or why it failed."""


def run_stage(workspace: Workspace, name: str, variant: str = "") -> None:
    if name == "plan":
        write_plan(workspace)
        return
    from .stages import STAGES, Stage

    started, full_name = time.perf_counter(), f"{name}@{variant}" if variant else name
    out, report = workspace.output(full_name), workspace.report_file(full_name)
    for folder in (out, report.parent):
        folder.mkdir(parents=True, exist_ok=True)
    facts = STAGES[name](Stage(workspace, Plan.read(workspace), variant, out))
    seconds = round(time.perf_counter() - started, 2)
    write_text(report, json.dumps({"seconds": seconds} | facts, indent=2))


def main() -> int:
    exit_with_owner()
    outcome, status = {}, 0
    try:
        run_stage(Workspace(Path.cwd()), *sys.argv[1:])
    except (ChronoRecError, OSError) as error:
        outcome, status = {"mistake": str(error)}, 2
    except KeyboardInterrupt:
        outcome, status = {"interrupted": "Interrupted."}, 130
    except Exception:
        outcome, status = {"crash": traceback.format_exc()}, 1
    if file := os.environ.get(OUTCOME_FILE):
        Path(file).write_text(json.dumps(outcome), encoding="utf-8")
    elif outcome:
        print(*outcome.values(), file=sys.stderr)
    return status


if __name__ == "__main__":
    status = main()
    sys.stderr.flush()
    # Every file is closed, and unloading torch in good order takes a third of a second.
    os._exit(status)
