"""`schedule`: serving a Prefect deployment that retrains a workspace."""

import logging
import os
from datetime import datetime
from zoneinfo import ZoneInfo

from croniter import croniter
from pydantic import ValidationError

from ..components.errors import ChronoRecError
from ..components.files import digest
from .lifetime import OWNER, environment
from .locks import holder_of, holding
from .prefect_server import prefect_api
from .workspace import PathName, Workspace

_LOCK = "schedule.lock"

log = logging.getLogger("chronorec")


def schedule(workspace: PathName, cron: str, retries: int = 3, retry_seconds: float = 30) -> None:
    """Runs until it is stopped. `cron` is in the workspace's time zone."""
    opened = Workspace.open(workspace)
    zone, busy = opened.params().data.timezone, f"{opened.root} is on a schedule already."
    with (
        holding(opened.private / _LOCK, busy, cron=cron, zone=zone),
        # So that a run does not outlive this process.
        environment(**{OWNER: str(os.getpid())}),
        prefect_api(opened.private / "prefect-schedule", scheduling=True),
    ):
        from prefect.client.schemas.schedules import CronSchedule
        from prefect.types.entrypoint import EntrypointType

        from .scheduled import on_schedule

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


def next_run(workspace: Workspace) -> datetime | None:
    """None unless `schedule` is running on this machine."""
    about = holder_of(workspace.private / _LOCK)
    if about is None or not croniter.is_valid(about["cron"]):
        return None
    due: datetime = croniter(about["cron"], datetime.now(ZoneInfo(about["zone"]))).get_next(
        datetime
    )
    return due
