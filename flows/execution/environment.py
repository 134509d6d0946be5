"""How many stages run at once, and the variables that each is given."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...components.runtime.cores import usable_cores
from ...components.runtime.files import write_text
from ..workspace.folder import Workspace
from ..workspace.params import Params, read_yaml
from .fork_server import fork_server
from .lifetime import OWNER

STAGE_MODULE = "chronorec.flows.stage"
_STAGE_TUNING = {
    # OpenMP's usual long spin makes training ten times slower when the cores are shared.
    "GOMP_SPINCOUNT": "10000",
    # Without these, glibc returns each large tensor to the system and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}


def share_cores(params: Params, more_variants: int = 0) -> tuple[int, int]:
    """The stages that run at once, and the threads of each.

    Fixed for a whole run: a thread count that followed the load would change the rounding.
    """
    cores, n_variants = usable_cores(), len(params.generators) + len(params.rankers)
    workers = params.workers or min(cores, n_variants + more_variants)
    return workers, max(1, cores // workers)


def stage_environment(workspace: Workspace, threads: int) -> dict[str, str]:
    tuning = _STAGE_TUNING | {"OMP_NUM_THREADS": str(threads)}
    # DVC runs commands through SHELL, and a service account's is nologin or false.
    shell = shutil.which(os.environ.get("SHELL", "")) or ""
    return {name: os.environ.get(name, value) for name, value in tuning.items()} | {
        "PATH": os.pathsep.join([*_python_folders(workspace), os.environ.get("PATH", os.defpath)]),
        "SHELL": shell if shell.endswith("sh") else "/bin/sh",
        OWNER: str(os.getpid()),
    }


def _python_folders(workspace: Workspace) -> list[str]:
    """So that dvc.yaml's `python` is this one, though it may be called python3 or python3.11."""
    own = Path(sys.executable).parent
    if (found := shutil.which("python", path=own)) and Path(found).samefile(sys.executable):
        return [str(own)]
    script = workspace.private / "bin" / "python"
    script.parent.mkdir(exist_ok=True)
    # Not a link, through which Python would lose its virtual environment.
    write_text(script, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    script.chmod(0o755)
    return [str(script.parent), str(own)]


def cores_for_run(workspace: Workspace) -> tuple[int, int]:
    extra = read_yaml(workspace.extra_variants_file).values()
    return share_cores(workspace.params(), sum(map(len, extra)))


@contextmanager
def warm_stages(workspace: Workspace) -> Iterator[None]:
    """Not with an edited dvc.yaml, whose commands may set up an environment of their own.

    Only on Linux: elsewhere, system libraries do not survive a fork.
    """
    with ExitStack() as stack:
        if sys.platform == "linux" and not workspace.has_edited_graph():
            variables = stage_environment(workspace, cores_for_run(workspace)[1])
            stack.enter_context(fork_server(workspace.root, variables))
        yield
