"""DVC's stages as Prefect tasks, each of which waits for the stages that it needs."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from prefect import State, Task, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import ObjectNotFound
from prefect.futures import PrefectFuture, as_completed, wait

from ...components.errors import TransientError
from ..execution.environment import STAGE_MODULE
from ..execution.lifetime import kill_descendants
from ..pipeline.graph import Pipeline

log = logging.getLogger("chronorec")
Future = PrefectFuture[Any]


class StageTasks:
    def __init__(self, pipeline: Pipeline, workers: int) -> None:
        self.pipeline, self.slots = pipeline, threading.Semaphore(workers)
        self.is_stopping = False
        self.ran: set[str] = set()
        self.futures: dict[str, Future] = {}
        """What a stage's dependants wait for."""
        self._open: list[Future] = []

    def submit(self, stage: str, *also_after: Future) -> Future:
        """With all that leads to it, and each stage once."""
        if stage not in self.futures:
            needs = [*map(self.submit, self.pipeline.graph.needs[stage]), *also_after]
            self.futures[stage] = self.start(_reproduce, self, stage, after=needs)
        return self.futures[stage]

    def start(self, work: Task[..., Any], *arguments: Any, after: Sequence[Future] = ()) -> Future:
        """Any task whose failure should stop the stages. An argument may be a future."""
        self._open.append(work.submit(*arguments, wait_for=after, return_state=False))
        return self._open[-1]

    def finished(self) -> Iterator[Future]:
        """Each task as it completes, those submitted meanwhile included. Raises a failure."""
        while self._open:
            self._open.remove(done := next(iter(as_completed(list(self._open)))))
            if not done.state.is_pending():  # which it stays if a task before it has failed
                done.result()
                yield done

    def wait(self) -> None:
        list(self.finished())

    @contextmanager
    def stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.is_stopping = True
            while wait(self._open, timeout=0.1).not_done:
                kill_descendants(STAGE_MODULE)
            raise


def _is_transient(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, TransientError)


@task(
    name="stage",
    task_run_name="{stage}",
    cache_policy=NO_CACHE,
    retries=1,
    retry_delay_seconds=1,
    retry_condition_fn=_is_transient,
)
def _reproduce(tasks: StageTasks, stage: str) -> None:
    with tasks.slots:
        if tasks.is_stopping:
            raise RuntimeError("It was not started, since another task had failed.")
        started, ran = time.perf_counter(), tasks.pipeline.reproduce(stage)
    if stage == "plan":
        return
    if ran:
        tasks.ran.add(stage)
    report = tasks.pipeline.workspace.report(stage) if ran else None
    log.info(
        "%s is up to date", stage, extra={"step": (stage, time.perf_counter() - started, report)}
    )


def wait_until_recorded(last: State[None], seconds: float = 10) -> None:
    """Prefect reports tasks in the background, and a server that stops too soon loses them."""
    last.result()
    task_run, deadline = last.state_details.task_run_id, time.monotonic() + seconds
    with get_client(sync_client=True) as client:
        while task_run and time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                state = client.read_task_run(task_run).state
                if state and state.is_final():
                    return
            time.sleep(0.1)
