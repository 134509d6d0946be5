"""Telling a file that is still being written, or whose writer died, from a finished one."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ...errors import TransientError
from .growing import Prefix, can_grow, whole_rows
from .limits import is_gzip
from .sources import JSON, PARQUET, is_json_list, is_text, kind_of

QUIET_SECONDS, PATIENCE_SECONDS = 2.0, 5.0
_POLL_SECONDS, _TAIL_BYTES = 0.2, 1 << 16
_LEAST_TIMES = 3
_TIME = re.compile(rb"\d{10,}|\d{4}-\d\d-\d\d[\dT :.Z+-]*")
_ADVICE = "Run again when it is done. A name that starts with a dot hides a file in a folder."


def wait_until_finished(
    files: Sequence[Path],
    *,
    logs: Collection[Path] = (),
    ended_a_line: Collection[Path] = (),
    grown: Collection[Path] = (),
    rewritten: Collection[Path] = (),
    quiet_seconds: float = 0,
) -> dict[Path, Prefix]:
    """What to read of each log that can grow. Raises TransientError if waiting does not settle it.

    A program may append to `logs`. Some are known to have `grown` just now, or to have been
    `rewritten`. `ended_a_line` had a final line break when last seen. Any file that is not appended
    to must have been still for `quiet_seconds`, and one that stops in mid-line for longer.
    """
    deadline, logs = time.monotonic() + PATIENCE_SECONDS, set(logs)
    starts = {file: Prefix.of(file) for file in files if file in logs and can_grow(file)}
    strict = set(rewritten)

    def is_growing(file: Path) -> bool:
        if file not in starts or file in strict:
            return False
        # One that was empty a moment ago is being written for the first time.
        has_grown = 0 < starts[file].size < file.stat().st_size
        return has_grown or file in grown or bool(writers[file])

    while True:
        writers = _writers(files)
        for file, start in starts.items():
            if not start.begins(file) or not all(appends for _, appends in writers[file]):
                strict.add(file)
        waiting = (file for file in files if not is_growing(file))
        problems = (_being_written(f, writers[f], f in logs, quiet_seconds) for f in waiting)
        if not (problem := next(filter(None, problems), None)):
            break
        if time.monotonic() > deadline:
            raise TransientError(f"{problem} {_ADVICE}")
        time.sleep(_POLL_SECONDS)
    ends = {file: ends_a_line(file) for file in files if is_text(file) and file.stat().st_size}
    counts = Counter((file.suffix, ends[file]) for file in ends if file in logs)
    for file in (file for file in ends if not ends[file] and kind_of(file) not in JSON):
        is_odd = file in logs and counts[file.suffix, True] >= counts[file.suffix, False]
        if (why := _why_cut(file, is_odd, file in ended_a_line)) and not is_growing(file):
            raise TransientError(
                f"{file} seems cut off inside its last row: it has no final line break, {why}. "
                "Write it again or, if it is whole, add the line break."
            )
    now = {file: Prefix.of(file) for file in starts}
    return now | {file: whole_rows(file) for file in starts if is_growing(file)}


class ChangedError(TransientError):
    def __init__(self, file: Path) -> None:
        super().__init__(f"{file} changed while it was being read. {_ADVICE}")


@contextmanager
def unchanged(files: Sequence[Path]) -> Iterator[None]:
    """Raises TransientError if a file changes meanwhile, in place of any error that this caused."""
    before = [state_of(file) for file in files]
    try:
        yield
    finally:
        for file, state in zip(files, before, strict=True):
            if state_of(file) != state:
                raise ChangedError(file) from None


def ends_a_line(file: Path) -> bool:
    """In UTF-16 too. DOS ends a file with one more character."""
    return is_text(file) and _tail(file, 8).rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def lacks_its_end(file: Path) -> bool:
    """Whether it could be the first part of a longer file. A gzip file says so when it is read."""
    if is_gzip(file):
        return False
    if kind_of(file) in PARQUET:
        return _tail(file, 4) != b"PAR1" or file.stat().st_size < len(b"PAR1....PAR1")
    if is_json_list(file):
        return not _tail(file, 64).rstrip().endswith(b"]")
    return not ends_a_line(file)


def ends_in_quotes(file: Path) -> bool:
    """A CSV file may be cut at a line break within a cell. This reads all of it."""
    if not is_text(file) or kind_of(file) in JSON:
        return False
    with file.open("rb") as content:
        blocks = iter(lambda: content.read(_TAIL_BYTES), b"")
        return sum(block.count(b'"') for block in blocks) % 2 == 1


def _being_written(
    file: Path, writers: Sequence[tuple[int, bool]], is_log: bool, quiet: float
) -> str | None:
    for process, appends in writers:
        if not (appends and is_log and ends_a_line(file)):
            return f"{file} is still being written: process {process} has it open."
    status = file.stat()
    # A file server's clock may be ahead of ours.
    age = abs(time.time() - status.st_mtime)
    if age < quiet or (age < QUIET_SECONDS and (not status.st_size or lacks_its_end(file))):
        return f"{file} is still being written: it keeps changing."
    return None


def _writers(files: Sequence[Path]) -> dict[Path, list[tuple[int, bool]]]:
    """Each process, and whether it appends. Only Linux says, and only for visible processes."""
    found: dict[tuple[int, int], list[tuple[int, bool]]] = {}
    for process in psutil.process_iter() if psutil.LINUX else ():
        with suppress(psutil.Error, OSError):
            for file in process.open_files():
                if file.mode != "r":
                    status = Path(file.path).stat()
                    writer = process.pid, file.mode.startswith("a")
                    found.setdefault((status.st_dev, status.st_ino), []).append(writer)
    statuses = {path: path.stat() for path in files}
    return {path: found.get((one.st_dev, one.st_ino), []) for path, one in statuses.items()}


def _why_cut(file: Path, is_odd: bool, ended_a_line: bool) -> str | None:
    """For CSV without a final line break. A last cell as long as any other has lost nothing."""
    lines = _tail(file, _TAIL_BYTES).replace(b"\0", b"").splitlines()[1:]
    cells = [re.split(rb"[,;|\t]|::", line[-256:])[-1] for line in lines if line.strip()]
    if len(cells) < 2:
        cells = [b"?" * 256, *(cells or [b""])]  # nothing to compare it with
    *above, last = cells
    if last.endswith(b'"') or len(last) >= max(map(len, above)):
        return None
    if ended_a_line:
        return "which it had before"
    if is_odd:
        return "which the source's other files have"
    is_shortest = 0 < len(last) < min(map(len, above)) and len(above) >= _LEAST_TIMES
    if is_shortest and len(set(map(len, above))) == 1 and all(map(_TIME.fullmatch, above)):
        return "and its last time is shorter than the others"
    return None


def _tail(file: Path, size: int) -> bytes:
    with file.open("rb") as content:
        content.seek(max(0, content.seek(0, os.SEEK_END) - size))
        return content.read(size)


def state_of(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
