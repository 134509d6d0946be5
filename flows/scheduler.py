"""Running DVC stages as Prefect tasks, several at a time."""

import logging
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from prefect import State, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import ObjectNotFound
from prefect.futures import PrefectFuture, as_completed

from .lifetime import ending_children
from .pipeline import Pipeline

log = logging.getLogger("chronorec")


Job = Iterator[Collection[str]]
"""It yields the stages that it needs, and goes on once they are up to date."""


class Scheduler:
    def __init__(self, pipeline: Pipeline, workers: int) -> None:
        self.pipeline, self.workers = pipeline, workers
        self.ran: set[str] = set()
        self._current: set[str] = set()

    def bring_up_to_date(self, *targets: str) -> None:
        self.interleave(iter([targets]))

    def interleave(self, *jobs: Job) -> None:
        """No job waits for another's stages. The first failure ends those that are running."""
        waiting: dict[Job, Collection[str]] = dict.fromkeys(jobs, ())
        running: dict[PrefectFuture[Any], str] = {}
        with ending_children("chronorec.flows.stage"):
            while waiting:
                self._start_stages(chain(*waiting.values()), running)
                if job := next((j for j in waiting if self._current >= set(waiting[j])), None):
                    if (targets := next(job, None)) is None:
                        del waiting[job]
                    else:
                        waiting[job] = targets
                    continue
                finished = next(iter(as_completed(list(running))))
                finished.result()
                self._current.add(running.pop(finished))

    def _start_stages(self, targets: Iterable[str], running: dict[PrefectFuture[Any], str]) -> None:
        for stage, needs in self.pipeline.leading_to(*targets).items():
            is_due = stage not in self._current and stage not in running.values()
            if is_due and self._current.issuperset(needs) and len(running) < self.workers:
                running[_reproduce.submit(self, stage)] = stage


@task(name="stage", task_run_name="{stage}", cache_policy=NO_CACHE)
def _reproduce(scheduler: Scheduler, stage: str) -> None:
    started, workspace = time.perf_counter(), scheduler.pipeline.workspace
    ran = scheduler.pipeline.reproduce(stage)
    if stage == "plan":
        return
    if ran:
        scheduler.ran.add(stage)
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
