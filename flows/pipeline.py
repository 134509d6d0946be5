"""A workspace's DVC graph, run one stage at a time."""

import json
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
from .lifetime import OWNER, ending_children, environment
from .stage import OUTCOME_FILE
from .workspace import Workspace


class Pipeline:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._outcome = workspace.private / "stage-outcome.json"
        with self._repo() as repo:
            self._graph = networkx.relabel_nodes(repo.index.graph, lambda stage: stage.addressing)

    def leading_to(self, *targets: str) -> list[str]:
        """The targets and all that they depend on, each after its own dependencies."""
        ordered: dict[str, None] = {}
        for target in targets:
            # DVC's edges point upstream.
            ordered |= dict.fromkeys(networkx.dfs_postorder_nodes(self._graph, target))
        return list(ordered)

    def named(self, prefix: str) -> list[str]:
        return [stage for stage in self._graph if stage.startswith(prefix)]

    def reproduce(self, stage: str) -> bool:
        """Bring a stage up to date. False if it was unchanged, or came from DVC's cache."""
        self._outcome.unlink(missing_ok=True)
        with self._repo() as repo, ending_children("chronorec.flows.stage"):
            try:
                repo.reproduce(stage, single_item=True)
            except DvcException as error:
                raise self._failure(stage, error) from None
        return self._outcome.exists()

    def _failure(self, stage: str, error: Exception) -> BaseException:
        told = self._outcome.exists() and self._outcome.read_text(encoding="utf-8")
        outcome = json.loads(told or "{}")
        if "mistake" in outcome:
            return ChronoRecError(outcome["mistake"])
        if "interrupted" in outcome:
            return KeyboardInterrupt()
        cause = outcome.get("crash") or f"{error.__cause__ or error}. Did it run out of memory?"
        return StageCrashError(f"The stage {stage} failed. The champions are unchanged.\n{cause}")

    @contextmanager
    def _repo(self) -> Iterator[Repo]:
        logging.getLogger("dvc").setLevel(logging.CRITICAL)
        variables = {
            # So that `python` is this one, in an environment that was never activated.
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
            "DVC_SITE_CACHE_DIR": str(self.workspace.private / "dvc"),
            OWNER: str(os.getpid()),
            OUTCOME_FILE: str(self._outcome),
        }
        with chdir(self.workspace.root), environment(**variables):
            try:
                with Repo(str(self.workspace.root)) as repo:
                    yield repo
            except DvcException as error:
                raise ChronoRecError(f"DVC cannot use {self.workspace.root}: {error}") from None
