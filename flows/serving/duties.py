"""A server's recurring work. Each duty has a thread, so none that fails or hangs stops another."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

log = logging.getLogger("chronorec")

Duty = tuple[Callable[[], object], float]
"""The work, and the seconds between two rounds of it."""


class Problems:
    """What is wrong at present, by subject. Each is logged when it begins."""

    def __init__(self) -> None:
        self._causes: dict[str, str] = {}

    def current(self) -> dict[str, str]:
        return dict(self._causes)

    def begin(self, subject: str, cause: str) -> None:
        if subject not in self._causes and cause not in self.current().values():
            log.error("%s", cause)
        self._causes[subject] = cause

    def end(self, subject: str) -> None:
        self._causes.pop(subject, None)

    def attempt(self, subject: str, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:  # its thread has to outlive whatever happens
            self.begin(subject, str(error) or type(error).__name__)
        else:
            self.end(subject)


@contextmanager
def performing(duties: Mapping[str, Duty], problems: Problems) -> Iterator[None]:
    def repeat(subject: str, work: Callable[[], object], seconds: float) -> None:
        while not stop.is_set():
            problems.attempt(subject, work)
            stop.wait(seconds)

    stop = threading.Event()
    threads = [
        threading.Thread(target=repeat, args=(subject, *duty), name=subject, daemon=True)
        for subject, duty in duties.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(5)
