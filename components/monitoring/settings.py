"""Settings of the data checks and alarms."""

from pydantic import Field

from ..settings import Settings


class CheckSettings(Settings):
    future_hours: float = Field(default=1, ge=0)
    """How far ahead of this machine's clock an event may be."""
    min_volume: float = Field(default=0.15, ge=0, le=1)
    """The newest day's least share of the usual volume for its weekday and hours."""
    min_log_size: float = Field(default=0.5, ge=0, le=1)
    """The whole log's least size, as a share of the champion's."""
    click_odds_jump: float = Field(default=2, gt=1)
    """The factor by which the newest day's odds of a click may rise or fall."""
    missing_users_jump: float = Field(default=0.25, gt=0, le=1)
    """How far the share of rows without a user may rise above that of the worst earlier day."""
    unlisted_jump: float = Field(default=0.15, gt=0, le=1)
    """How far the share of events on items outside the catalogue may rise above the champion's."""
    overdue_hours: float = Field(default=48, gt=0)
    """An alarm is raised when the feed is silent this much longer than it has been lately."""
    expect_exports: bool = True
    """Whether the files or the query must go on growing, although /events collects some."""
    champion_days: float = Field(default=14, gt=0)
    """An alarm is raised when a champion's newest event is older than this."""
