"""Settings of the promotion gate."""

from pydantic import Field

from ..components.settings import Settings


class GateSettings(Settings):
    min_test_users: int = Field(default=30, ge=1)
    """With fewer users in the test window, no model is promoted."""
