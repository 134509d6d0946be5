"""Doing one stage's work in this process, and saying how that ended."""

import json
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...components.errors import ChronoRecError, StageCrashError, TransientError
from ...components.runtime.files import write_text

if TYPE_CHECKING:
    from ..workspace.folder import Workspace


def work_on(workspace: "Workspace", stage: str, instead: Path | None = None) -> None:
    """With `instead`, the outputs go to that folder and the workspace is left alone."""
    from ..pipeline.plan import Plan
    from ..pipeline.stages import STAGES, Stage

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
    except (TransientError, OSError) as error:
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
        raise TransientError(outcome["fault"]) from None
