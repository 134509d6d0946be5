"""A workspace's DVC graph, whose stages can run side by side."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import networkx
from dvc.exceptions import DvcException
from dvc.repo import Repo

from ..components.errors import ChronoRecError, StageCrashError
from .lifetime import OWNER, environment
from .workspace import Workspace

_STAGE_TUNING = {
    # OpenMP's usual long spin makes training ten times slower when the cores are shared.
    "GOMP_SPINCOUNT": "10000",
    # Without these, glibc returns each large tensor to the system and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}


class Pipeline:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        try:
            with self._repo() as repo:
                graph = repo.index.graph
        except DvcException as error:
            raise ChronoRecError(f"DVC cannot use {workspace.root}: {error}") from None
        self._graph = networkx.relabel_nodes(graph, lambda stage: stage.addressing)

    def leading_to(self, *targets: str) -> dict[str, list[str]]:
        """The targets and all that they depend on, each with the stages that it needs first."""
        # DVC's edges point upstream.
        return {
            stage: list(self._graph.successors(stage))
            for target in targets
            for stage in networkx.dfs_postorder_nodes(self._graph, target)
        }

    def named(self, prefix: str) -> list[str]:
        return [stage for stage in self._graph if stage.startswith(prefix)]

    def reproduce(self, stage: str) -> bool:
        """Bring a stage up to date. False if it was unchanged, or came from DVC's cache."""
        try:
            with self._repo() as repo:
                repo.reproduce(stage, single_item=True)
        except DvcException as error:
            outcome = self.workspace.activity.outcome(stage)
            if outcome and "mistake" in outcome:
                raise ChronoRecError(outcome["mistake"]) from None
            cause = outcome["crash"] if outcome else error.__cause__ or error
            raise StageCrashError(f"The stage {stage} failed: {cause}") from None
        return self.workspace.activity.outcome(stage) is not None

    def _repo(self) -> Repo:
        return Repo(str(self.workspace.root), _wait_for_lock=True)


@contextmanager
def open_pipeline(workspace: Workspace, threads: int) -> Iterator[Pipeline]:
    """Needs the workspace's lock. Each stage that it runs gets `threads` threads."""
    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    workspace.activity.reset()
    # Left by a killed run, this would block every later one.
    (workspace.root / ".dvc" / "tmp" / "rwlock").unlink(missing_ok=True)
    tuning = _STAGE_TUNING | {"OMP_NUM_THREADS": str(threads)}
    variables = {name: os.environ.get(name, value) for name, value in tuning.items()} | {
        # So that `python` is this one, in an environment that was never activated.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        "DVC_SITE_CACHE_DIR": str(workspace.private / "dvc"),
        OWNER: str(os.getpid()),
    }
    with chdir(workspace.root), environment(**variables):
        yield Pipeline(workspace)
