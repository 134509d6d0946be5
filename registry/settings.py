"""Settings of the promotion gate."""

from typing import Literal

from pydantic import Field

from ..components.settings import Settings


class GateSettings(Settings):
    mode: Literal["auto", "manual"] = "auto"
    """With manual, a run only proposes a version that passes, and `chronorec promote` serves it."""
    min_test_users: int = Field(default=30, ge=1)
    """With fewer users in the test window, no model is promoted."""
    min_code_usage: float = Field(default=0.1, ge=0, le=1)
    """A codebook with a smaller share of one level's codes in use has collapsed."""
