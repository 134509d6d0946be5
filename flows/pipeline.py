"""A workspace's DVC graph, whose stages can run side by side."""

import logging
from collections.abc import Collection, Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import networkx
from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo

from ..components.errors import ChronoRecError, PassingError, StageCrashError
from .lifetime import environment
from .stage import raise_foreseen
from .stage_environment import stage_environment
from .workspace import Workspace

_BORROWED = "shared-by-workspaces"


class Pipeline:
    def __init__(self, workspace: Workspace, repo: Repo) -> None:
        self.workspace = workspace
        self._graph = networkx.relabel_nodes(repo.index.graph, lambda stage: stage.addressing)

    def leading_to(self, *targets: str) -> dict[str, list[str]]:
        """The targets and all that they depend on, each with the stages that it needs first."""
        # DVC's edges point upstream.
        return {
            stage: list(self._graph.successors(stage))
            for target in targets
            for stage in networkx.dfs_postorder_nodes(self._graph, target)
        }

    def in_order(self, stages: Collection[str]) -> list[str]:
        """Each after those that it needs, and otherwise by name."""
        every = networkx.lexicographical_topological_sort(self._graph.reverse())
        return [stage for stage in every if stage in stages]

    def named(self, prefix: str) -> list[str]:
        return [stage for stage in self._graph if stage.startswith(prefix)]

    def reproduce(self, stage: str) -> bool:
        """Bring a stage up to date. False if it was unchanged, or came from DVC's cache."""
        try:
            with _open(self.workspace) as repo:
                repo.reproduce(stage, single_item=True)
        except DvcException as error:
            outcome = self.workspace.activity.outcome(stage) or {}
            raise_foreseen(outcome)
            if isinstance(error.__cause__, OSError):
                raise PassingError(error.__cause__) from None
            cause = outcome.get("crash") or error.__cause__ or error
            if self.workspace.activity.is_running(stage):
                cause = "it was killed, perhaps for lack of memory. Fewer `workers` need less."
            raise StageCrashError(f"The stage {stage} failed: {cause}") from None
        return self.workspace.activity.outcome(stage) is not None


@contextmanager
def dvc_repo(workspace: Workspace) -> Iterator[Repo]:
    """Needs the workspace's lock. It first clears what a run that was cut short may have left."""
    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    (workspace.root / ".dvc" / "tmp" / "rwlock").unlink(missing_ok=True)
    with chdir(workspace.root), environment(DVC_SITE_CACHE_DIR=str(workspace.private / "dvc")):
        try:
            with _open(workspace) as repo:
                _drop_torn_lock(repo, workspace.root / "dvc.lock")
                _sign_borrowed_cache(workspace, repo)
                yield repo
        except DvcException as error:
            raise ChronoRecError(f"DVC cannot use {workspace.root}: {error}") from None


@contextmanager
def open_pipeline(workspace: Workspace, threads: int) -> Iterator[Pipeline]:
    """Needs the workspace's lock. Each stage that it runs gets `threads` threads."""
    workspace.activity.reset()
    with dvc_repo(workspace) as repo, environment(**stage_environment(workspace, threads)):
        yield Pipeline(workspace, repo)


def shares_cache(workspace: Workspace, repo: Repo) -> bool:
    """Whether other workspaces may have data in its DVC cache. Nothing can be deleted then."""
    cache = Path(repo.cache.local_cache_dir).resolve()
    return not cache.is_relative_to(workspace.root) or (cache / _BORROWED).exists()


def _sign_borrowed_cache(workspace: Workspace, repo: Repo) -> None:
    """It may lie inside another workspace, which would take it for its own."""
    if shares_cache(workspace, repo):
        with suppress(OSError):
            Path(repo.cache.local_cache_dir, _BORROWED).touch()


def _open(workspace: Workspace) -> Repo:
    return Repo(str(workspace.root), _wait_for_lock=True)


def _drop_torn_lock(repo: Repo, file: Path) -> None:
    """DVC writes dvc.lock in place. Its run cache can fill a new one without training again."""
    if not file.exists():
        return
    try:
        whole = bool(Lockfile(repo, str(file)).load().get("stages"))
    except DvcException:
        whole = False
    if not whole:
        file.unlink()
