"""The errors that end a command with a message."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class ChronoRecError(Exception):
    """A mistake in the input or settings. The message names the cause and the fix."""


class TransientError(ChronoRecError):
    """A fault that may pass by itself, such as a full disk or a store that is down."""


class StageCrashError(RuntimeError):
    """A stage failed for a reason that is not the user's mistake."""


def describe_invalid(error: "ValidationError", most: int = 5) -> str:
    """One line for a failed validation, with the path of each wrong field."""
    problems = []
    for problem in error.errors()[:most]:
        where = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        unknown = problem["type"] == "extra_forbidden"
        what = "unknown key" if unknown else problem["msg"].removeprefix("Value error, ")
        problems.append(f"{where}: {what}" if where else what)
    return "; ".join(problems)
