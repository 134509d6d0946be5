"""Room on the workspace's disk: a warning before it is full, and a way out once it is."""

import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

from ...components.monitoring.alarms import HealthCheck
from ...components.runtime.files import replacing
from ..workspace.folder import Workspace

RESERVE = "reserve"
_RESERVE_BYTES = 4 << 20
_FULL_BYTES = 2 * _RESERVE_BYTES
_RUNS_AHEAD = 7


def keep_reserve(workspace: Workspace) -> None:
    """A file that `make_room` can delete. It is random, so that no file system shrinks it."""
    file = workspace.private / RESERVE
    if not file.exists() and _free(workspace) > 2 * _FULL_BYTES:
        with suppress(OSError), replacing(file) as partial:
            partial.write_bytes(random.Random(0).randbytes(_RESERVE_BYTES))


def make_room(workspace: Workspace) -> None:
    """Enough for the ledger to record a rollback, or what `gc` is about to free."""
    if _free(workspace) < _RESERVE_BYTES:
        (workspace.private / RESERVE).unlink(missing_ok=True)
    if _free(workspace) < _RESERVE_BYTES // 4 and not workspace.is_busy():
        for folder in (workspace.checkpoints, workspace.private / "prefect"):
            shutil.rmtree(folder, ignore_errors=True)


def check_disk(workspace: Workspace) -> HealthCheck:
    free = _free(workspace)
    # A run adds its outputs to DVC's cache, and a copy of the refreshed ones to MLflow.
    outputs = workspace.root / "artifacts"
    growth = size_of(outputs, *outputs.glob("refresh_*"))
    detail = f"the disk has {free / 1e6:,.0f} MB free"
    detail += f", and a run adds about {growth / 1e6:,.0f} MB" * bool(growth)
    passed = free >= _FULL_BYTES + _RUNS_AHEAD * growth
    return HealthCheck(
        name="disk",
        passed=passed,
        detail=detail + ". Free old versions with `chronorec gc`, or add space" * (not passed),
        affects_serving=free < _FULL_BYTES,
    )


def size_of(*folders: Path) -> int:
    """A run may be replacing the files meanwhile."""
    total = 0
    for parent, _, names in (found for folder in folders for found in os.walk(folder)):
        with suppress(FileNotFoundError):
            total += sum(Path(parent, name).stat().st_size for name in names)
    return total


def _free(workspace: Workspace) -> int:
    return shutil.disk_usage(workspace.root).free
