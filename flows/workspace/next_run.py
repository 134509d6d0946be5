"""When a workspace's schedule runs next, as its lock tells."""

from datetime import datetime
from zoneinfo import ZoneInfo

from croniter import croniter

from .folder import Workspace
from .locks import holder_of

SCHEDULE_LOCK = "schedule.lock"


def next_run(workspace: Workspace) -> datetime | None:
    """None unless `schedule` is running on this machine."""
    about = holder_of(workspace.private / SCHEDULE_LOCK)
    if about is None or not croniter.is_valid(about["cron"]):
        return None
    due: datetime = croniter(about["cron"], datetime.now(ZoneInfo(about["zone"]))).get_next(
        datetime
    )
    return due
