"""The flow that a deployment runs, ours or one in a user's own Prefect project."""

from datetime import UTC, datetime
from typing import Any

from prefect import State, flow, get_client, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.states import Cancelled

from ...components.errors import ChronoRecError, TransientError
from ..execution.lifetime import exit_with_owner
from ..operations.reporting import describe_failure, reported
from ..releases.outcome import RunOutcome
from ..workspace.folder import Workspace
from ..workspace.locks import BusyError
from .run import run_once


@flow(name="chronorec-keep-fresh", persist_result=False)
def keep_fresh(workspace: str, retries: int = 3, retry_seconds: float = 30) -> RunOutcome:
    """`chronorec run`, tried again after a transient fault. Each wait is twice the one before.

    A retry starts from the stage that failed. It does nothing while another run is going on.
    """
    opened = Workspace.open(workspace)
    delays: list[float] = [retry_seconds * 2**attempt for attempt in range(retries)]
    attempt = _attempt.with_options(retries=retries, retry_delay_seconds=delays or 0)
    try:
        return reported(opened, lambda: attempt(opened))
    except BusyError:
        return RunOutcome()


@flow(name="chronorec-schedule", persist_result=False)
def on_schedule(workspace: str, retries: int, retry_seconds: float) -> None:
    """What `chronorec schedule` deploys. It prints a line for each run."""
    exit_with_owner()
    _cancel_missed_runs()
    try:
        outcome = keep_fresh.fn(workspace, retries, retry_seconds)
    except Exception as error:
        _say(f"failed: {describe_failure(error)}")
        raise
    _say("; ".join([outcome.summary(), *(f"alarm: {alarm.detail}" for alarm in outcome.alarms)]))


def _is_transient(_task: Any, _run: Any, state: State[Any]) -> bool:
    """A mistake in the data or settings would only fail again."""
    error = state.data
    return isinstance(error, TransientError) or not isinstance(error, ChronoRecError)


@task(name="attempt", cache_policy=NO_CACHE, retry_condition_fn=_is_transient)
def _attempt(workspace: Workspace) -> RunOutcome:
    return run_once(workspace)


def _cancel_missed_runs() -> None:
    """This run does the work of every other that has fallen due."""
    due = filters.FlowRunFilter(
        deployment_id=filters.FlowRunFilterDeploymentId(any_=[runtime.deployment.id]),
        state=filters.FlowRunFilterState(
            type=filters.FlowRunFilterStateType(any_=[StateType.SCHEDULED])
        ),
        expected_start_time=filters.FlowRunFilterExpectedStartTime(before_=datetime.now(UTC)),
    )
    with get_client(sync_client=True) as client:
        for missed in client.read_flow_runs(flow_run_filter=due):
            state: State[None] = Cancelled(name="Skipped", message="Another run did its work.")
            client.set_flow_run_state(missed.id, state)


def _say(text: str) -> None:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    print(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC  {printable}", flush=True)
