"""No process outlives the command that started it, even one that is killed."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

OWNER = "CHRONOREC_OWNER_PID"


def exit_with_owner() -> None:
    """In a child: end as soon as the process that the environment names has ended."""
    if OWNER in os.environ:
        threading.Thread(target=_watch, args=[int(os.environ[OWNER])], daemon=True).start()


def _watch(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        owner = psutil.Process(pid)
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    os._exit(1)


def kill_descendants(marker: str) -> None:
    """Those whose command holds `marker`."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if marker in " ".join(child.cmdline()):
                child.kill()


@contextmanager
def environment(**values: str) -> Iterator[None]:
    """Set variables for the libraries and children of a block, and then put them back."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
