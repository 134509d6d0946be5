"""Running DVC stages as Prefect tasks, several at a time."""

import logging
import time
from contextlib import suppress
from graphlib import TopologicalSorter
from typing import Any

from prefect import State, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import ObjectNotFound
from prefect.futures import PrefectFuture, as_completed

from .lifetime import ending_children
from .pipeline import Pipeline

log = logging.getLogger("chronorec")


class Scheduler:
    def __init__(self, pipeline: Pipeline, workers: int) -> None:
        self.pipeline, self.workers = pipeline, workers
        self.ran: list[str] = []
        self._current: set[str] = set()

    def bring_up_to_date(self, *targets: str) -> None:
        """The first failure ends the stages that are still running."""
        needs = self.pipeline.leading_to(*targets)
        order = TopologicalSorter(
            {
                stage: set(needs[stage]) - self._current
                for stage in needs
                if stage not in self._current
            }
        )
        order.prepare()
        ready: list[str] = []
        running: dict[PrefectFuture[Any], str] = {}
        with ending_children("chronorec.flows.stage"):
            while order.is_active():
                ready += order.get_ready()
                while ready and len(running) < self.workers:
                    stage = ready.pop(0)
                    running[_reproduce.submit(self, stage)] = stage
                finished = next(iter(as_completed(list(running))))
                finished.result()
                self._current.add(running[finished])
                order.done(running.pop(finished))


@task(name="stage", task_run_name="{stage}", cache_policy=NO_CACHE)
def _reproduce(scheduler: Scheduler, stage: str) -> None:
    started, workspace = time.perf_counter(), scheduler.pipeline.workspace
    ran = scheduler.pipeline.reproduce(stage)
    if stage == "plan":
        return
    if ran:
        scheduler.ran.append(stage)
    step = (stage, time.perf_counter() - started, workspace.report(stage) if ran else None)
    log.info("%s is up to date", stage, extra={"step": step})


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
