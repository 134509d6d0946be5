"""Locks that the system frees when their holder dies, and who holds them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from ...components.errors import ChronoRecError
from ...components.runtime.files import write_text

_LONGEST_LOOK = 0.5
"""`killed_holder` takes the lock for a moment, which must not turn a run away."""


class BusyError(ChronoRecError):
    pass


@contextmanager
def holding(file: Path, otherwise: str, **about: str) -> Iterator[dict[str, Any] | None]:
    """Gives what the holder before said of itself, if that one was killed."""
    lock = FileLock(file)
    try:
        lock.acquire(timeout=_LONGEST_LOOK)
    except Timeout:
        raise BusyError(otherwise) from None
    try:
        killed = _read_sign(file)
        process = {"pid": os.getpid(), "born": psutil.Process().create_time(), "file": str(file)}
        with suppress(OSError):  # on a full disk, `gc` still has to get the lock
            write_text(_sign(file), json.dumps(process | about))
        yield killed
    finally:
        _sign(file).unlink(missing_ok=True)
        lock.release()


def holder_of(file: Path) -> dict[str, Any] | None:
    """What its holder said of itself."""
    with suppress(psutil.NoSuchProcess):
        if about := _read_sign(file):
            process = psutil.Process(about["pid"])
            is_same = abs(process.create_time() - about["born"]) < 2
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                return about
    return None


def killed_holder(file: Path) -> dict[str, Any] | None:
    """What its last holder said of itself, if that one never let go."""
    if _read_sign(file) and not holder_of(file):
        # The holder may only be out of sight, in another container.
        with suppress(Timeout, OSError), FileLock(file, timeout=0):
            return _read_sign(file)
    return None


def _read_sign(file: Path) -> dict[str, Any] | None:
    """One that came with a copy of the folder does not count."""
    with suppress(FileNotFoundError, ValueError):
        about: dict[str, Any] = json.loads(_sign(file).read_bytes())
        if about["file"] == str(file):
            return about
    return None


def _sign(file: Path) -> Path:
    return file.with_suffix(".holder")
