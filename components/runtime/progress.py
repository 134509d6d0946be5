"""Progress through long work. Nothing is shown unless a listener is set."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")
listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)
"""Is told what is being done, and the share of it that is done."""


def progress(steps: Sequence[Step], description: str) -> Iterator[Step]:
    tell = listener.get()
    for done, step in enumerate(steps):
        if tell:
            tell(description, done / len(steps))
        yield step
