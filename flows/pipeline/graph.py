"""A workspace's graph of stages, which can run side by side."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import networkx

from ...components.errors import StageCrashError, TransientError
from ..execution.environment import stage_environment
from ..execution.lifetime import environment
from ..execution.stage_work import raise_foreseen
from ..workspace.folder import Workspace
from .dvc_adapter import Dvc, DvcStageError, open_dvc


class Graph:
    def __init__(self, needs: Mapping[str, list[str]]) -> None:
        self.needs, self._graph = needs, networkx.DiGraph(needs)

    def leading_to(self, *targets: str) -> list[str]:
        """The targets and all that they depend on, in order."""
        upstream = (networkx.descendants(self._graph, target) for target in targets)
        return self.in_order(set(targets).union(*upstream))

    def in_order(self, stages: Collection[str]) -> list[str]:
        """Each after those that it needs, and otherwise by name."""
        every = networkx.lexicographical_topological_sort(self._graph.reverse())
        return [stage for stage in every if stage in stages]


class Pipeline:
    def __init__(self, dvc: Dvc) -> None:
        self.workspace, self.graph, self._dvc = dvc.workspace, Graph(dvc.graph()), dvc

    def reproduce(self, stage: str) -> bool:
        """Bring a stage up to date. False if it was unchanged, or came from DVC's cache."""
        activity = self.workspace.activity
        try:
            self._dvc.reproduce(stage)
        except OSError as error:
            raise TransientError(error) from None
        except DvcStageError as error:
            outcome = activity.outcome(stage) or {}
            raise_foreseen(outcome)
            if isinstance(error.__cause__, OSError):
                raise TransientError(error.__cause__) from None
            cause = outcome.get("crash") or error
            if activity.is_running(stage):
                cause = "it was killed, perhaps for lack of memory. Fewer `workers` need less."
            raise StageCrashError(f"The stage {stage} failed: {cause}") from None
        return activity.outcome(stage) is not None


@contextmanager
def open_pipeline(workspace: Workspace, threads: int) -> Iterator[Pipeline]:
    """Needs the workspace's lock. Each stage that it runs gets `threads` threads."""
    workspace.activity.reset()
    with open_dvc(workspace) as dvc, environment(**stage_environment(workspace, threads)):
        yield Pipeline(dvc)
