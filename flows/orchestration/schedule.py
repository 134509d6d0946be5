"""`schedule`: serving a Prefect deployment that retrains a workspace."""

import logging
import os

from pydantic import ValidationError

from ...components.errors import ChronoRecError
from ...components.runtime.files import digest
from ..execution.lifetime import OWNER, environment
from ..workspace.folder import PathName, Workspace
from ..workspace.locks import holding
from ..workspace.next_run import SCHEDULE_LOCK
from .prefect_server import prefect_api

log = logging.getLogger("chronorec")


def schedule(workspace: PathName, cron: str, retries: int = 3, retry_seconds: float = 30) -> None:
    """Runs until it is stopped. `cron` is in the workspace's time zone."""
    opened = Workspace.open(workspace)
    zone, busy = opened.params().data.timezone, f"{opened.root} is on a schedule already."
    with (
        holding(opened.private / SCHEDULE_LOCK, busy, cron=cron, zone=zone),
        # So that a run does not outlive this process.
        environment(**{OWNER: str(os.getpid())}),
        prefect_api(opened.private / "prefect-schedule", scheduling=True),
    ):
        from prefect.client.schemas.schedules import CronSchedule
        from prefect.types.entrypoint import EntrypointType

        from .keep_fresh import on_schedule

        try:
            times = CronSchedule(cron=cron, timezone=zone)
        except ValidationError:
            raise ChronoRecError(
                f"{cron!r} is not a cron expression. For 03:30 each night, use '30 3 * * *'."
            ) from None
        log.info("Retraining %s at '%s' (%s). Stop with Ctrl-C.", opened.root, cron, zone)
        on_schedule.serve(
            name=f"workspace-{digest(str(opened.root))}",
            description=str(opened.root),
            schedules=[times],
            parameters={
                "workspace": str(opened.root),
                "retries": retries,
                "retry_seconds": retry_seconds,
            },
            # Prefect's own concurrency slots stay held for minutes after a crash. This does not.
            limit=1,
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
