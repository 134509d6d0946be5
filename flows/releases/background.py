"""A promotion in a process of its own: a flow changes the working directory, and takes minutes."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...components.errors import ChronoRecError
from ...components.kinds import Kind
from ...components.runtime.files import write_text
from ...components.runtime.garbage_collection import collect_seldom
from ...registry.records import Decision, acting_as, current_user
from ..execution.lifetime import OWNER, exit_with_owner
from ..operations.reporting import describe_failure, report_failed_promotion
from ..workspace.folder import Workspace


def promote_apart(root: Path, model: Kind, target: str | int, **options: Any) -> Decision | None:
    """As `promote`, for a process that serves others meanwhile. None if it is champion already."""
    with TemporaryDirectory() as scratch:
        result = Path(scratch) / "result.json"
        arguments = {"workspace": str(root), "model": model, "target": target} | options
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, result],
            input=json.dumps([current_user(), arguments]).encode(),
            env=os.environ | {OWNER: str(os.getpid())},
            check=False,
        )
        ended = {"error": f"The promotion ended with status {done.returncode}. Try again."}
        found = json.loads(result.read_bytes()) if result.exists() else ended
    if "error" in found:
        report_failed_promotion(Workspace(root), model, found["error"])
        raise ChronoRecError(found["error"])
    return Decision.model_validate(found) if found else None


def _promote(result: Path) -> None:
    from .promotion import promote

    exit_with_owner()
    who, arguments = json.load(sys.stdin)
    try:
        with acting_as(who):
            decisions = promote(**arguments).decisions
    except Exception as error:
        write_text(result, json.dumps({"error": describe_failure(error)}))
        if not isinstance(error, ChronoRecError):
            raise
    else:
        write_text(result, decisions[0].model_dump_json() if decisions else "{}")


if __name__ == "__main__":
    collect_seldom()
    _promote(Path(sys.argv[1]))
