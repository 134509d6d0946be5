"""How many stages run at once, and the variables that each is given."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..components.cores import usable_cores
from .lifetime import OWNER
from .params import Params, read_yaml
from .stage_server import stage_server
from .workspace import Workspace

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


def stage_environment(threads: int) -> dict[str, str]:
    tuning = _STAGE_TUNING | {"OMP_NUM_THREADS": str(threads)}
    return {name: os.environ.get(name, value) for name, value in tuning.items()} | {
        # So that `python` is this one, in an environment that was never activated.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        OWNER: str(os.getpid()),
    }


def cores_for_run(workspace: Workspace) -> tuple[int, int]:
    extra = read_yaml(workspace.extra_variants_file).values()
    return share_cores(workspace.params(), sum(map(len, extra)))


@contextmanager
def warm_stages(workspace: Workspace) -> Iterator[None]:
    """Not with an edited dvc.yaml, whose commands may set up an environment of their own."""
    with ExitStack() as stack:
        if not workspace.has_edited_graph():
            variables = stage_environment(cores_for_run(workspace)[1])
            stack.enter_context(stage_server(workspace.root, variables))
        yield
