"""Locks that the system frees when their holder dies, and who holds them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from ..components.errors import ChronoRecError
from ..components.files import write_text


class BusyError(ChronoRecError):
    pass


@contextmanager
def holding(file: Path, otherwise: str, **about: str) -> Iterator[None]:
    lock = FileLock(file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BusyError(otherwise) from None
    try:
        process = {"pid": os.getpid(), "born": psutil.Process().create_time(), "file": str(file)}
        with suppress(OSError):  # on a full disk, `gc` still has to get the lock
            write_text(_sign(file), json.dumps(process | about))
        yield
    finally:
        _sign(file).unlink(missing_ok=True)
        lock.release()


def holder_of(file: Path) -> dict[str, Any] | None:
    """What its holder said of itself. Trying the lock instead could turn a run away."""
    with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
        about: dict[str, Any] = json.loads(_sign(file).read_bytes())
        process = psutil.Process(about["pid"])
        is_same = abs(process.create_time() - about["born"]) < 2 and about["file"] == str(file)
        if is_same and process.status() != psutil.STATUS_ZOMBIE:
            return about
    return None


def _sign(file: Path) -> Path:
    return file.with_suffix(".holder")
