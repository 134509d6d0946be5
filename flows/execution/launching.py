"""A training stage under `compute.launcher`. As a module, this is what each worker runs."""

import os
import shlex
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from ...components.errors import ChronoRecError, StageCrashError
from ...components.runtime import progress
from ...components.runtime.cores import usable_cores
from ..pipeline.plan import Plan
from ..workspace.activity import Activity
from ..workspace.folder import Workspace
from .lifetime import OWNER, exit_with_owner
from .stage_work import attempt, raise_foreseen, work_on

_LAST_CHARACTERS = 3000


def launch(workspace: Workspace, stage: str, launcher: str) -> None:
    """One at a time, since each takes all of the launcher's devices and its port."""
    failures, words = _failures(workspace), shlex.split(launcher)
    ours = [__name__, str(workspace.root), stage, socket.gethostname(), str(os.getpid())]
    with FileLock(workspace.private / "launcher.lock"):
        failures.reset()
        workspace.report_file(stage).unlink(missing_ok=True)
        try:
            done = subprocess.run(
                [*words, "-m", *ours],
                env=os.environ | {"PYTHONSAFEPATH": "1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                check=False,
            )
        except (FileNotFoundError, PermissionError) as error:
            raise ChronoRecError(f"compute.launcher cannot be started: {error}") from None
        first = failures.outcome(stage) or {}
    raise_foreseen(first)
    if done.returncode or not workspace.report_file(stage).exists():
        cause = first.get("crash") or done.stdout[-_LAST_CHARACTERS:]
        raise StageCrashError(f"{words[0]} did not finish the training: {cause}")


def _failures(workspace: Workspace) -> Activity:
    return Activity(workspace.private / "workers")


def _work(workspace: Workspace, stage: str) -> None:
    import torch

    from ...components.training import distributed
    from ...components.training.device import choose_device

    share = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    torch.set_num_threads(max(1, min(share, torch.get_num_threads())))
    with distributed.joined(choose_device(Plan.read(workspace).compute.device)):
        if distributed.rank() > 0:
            with TemporaryDirectory() as unread:
                work_on(workspace, stage, instead=Path(unread))
            return
        if workspace.activity.is_running(stage):
            progress.listener.set(partial(workspace.activity.update, stage))
        work_on(workspace, stage)


def _main(root: str, stage: str, host: str, owner: str) -> int:
    if host == socket.gethostname():  # workers elsewhere end when they lose these
        os.environ[OWNER] = owner
        exit_with_owner()
    workspace = Workspace(Path(root))
    os.chdir(root)
    outcome = attempt(partial(_work, workspace, stage))
    if outcome and _failures(workspace).outcome(stage) is None:  # the first names the cause
        _failures(workspace).end(stage, outcome)
    return 1 if outcome else 0


if __name__ == "__main__":
    os._exit(_main(*sys.argv[1:]))
