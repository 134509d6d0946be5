"""Progress bars on stderr, shown only on a terminal."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Step = TypeVar("Step")
_console = Console(stderr=True)


def progress(steps: Sequence[Step], description: str) -> Iterable[Step]:
    if len(steps) < 2 or not _console.is_terminal:
        return steps
    return track(steps, f"  {description}", console=_console, transient=True)
