"""The part of an event log that can be read while a program appends to it."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ...errors import TransientError
from .limits import MAX_CSV_LINE, MAX_JSON_LINE
from .sources import JSON, is_json_list, is_text, kind_of

planned: ContextVar[Mapping[Path, int] | None] = ContextVar("planned", default=None)
"""In a run, the event files that it has hashed, and how many bytes of each."""

_SAMPLE_BYTES, _BLOCK_BYTES = 4096, 1 << 20
_CELL_BORDERS = b",;|\t\r\n"


class Prefix(NamedTuple):
    size: int
    sample: str
    """A hash of its two ends, which shows most rewriting at no cost."""

    @classmethod
    def of(cls, file: Path, size: int | None = None) -> "Prefix":
        size = file.stat().st_size if size is None else size
        with file.open("rb") as content:
            head = content.read(min(size, _SAMPLE_BYTES))
            content.seek(size - len(head))
            return cls(size, hashlib.sha256(head + content.read(len(head))).hexdigest()[:16])

    def begins(self, file: Path) -> bool:
        return file.is_file() and Prefix.of(file, self.size) == self

    def has_grown(self, file: Path) -> bool:
        return self.begins(file) and file.stat().st_size > self.size


def can_grow(file: Path) -> bool:
    return is_text(file) and not is_json_list(file)


def whole_rows(file: Path) -> Prefix:
    """Up to the last line break that is not inside a cell."""
    is_json = kind_of(file) in JSON
    with file.open("rb") as content:
        head = content.read(2)
        width = 2 if head == b"\xff\xfe" or head[1:] == b"\0" else 1
        size = file.stat().st_size // width
        start = max(0, size - (MAX_JSON_LINE if is_json else MAX_CSV_LINE))
        content.seek(start * width)
        tail = content.read((size - start) * width)
    if width == 2:  # UTF-16, as one byte a character
        tail = np.frombuffer(tail, "<u2", len(tail) // 2).clip(max=255).astype("u1").tobytes()
    line_break = b"\n" if b"\n" in tail else b"\r"
    end = tail.rfind(line_break) + 1
    if not is_json and file.suffix != ".inter":
        for opening, closing in reversed(_quoted_cells(tail)):
            if opening < end <= closing:
                end = tail.rfind(line_break, 0, opening) + 1
    if start and not end:
        raise TransientError(f"{file} ends in an unfinished row that is too long to be read.")
    return Prefix.of(file, (start + end) * width)


def _quoted_cells(text: bytes) -> list[tuple[int, int]]:
    """Quotes are judged by their neighbours: after one such as in `5" nail`, a count would err."""
    cells, opening = [], None
    for quotes in re.finditer(rb'"+', text):
        start, end = quotes.span()
        if (end - start) % 2 == 0:
            continue
        may_open = text[start - 1 : start] in _CELL_BORDERS
        may_close = text[end : end + 1] in _CELL_BORDERS
        if opening is not None and may_close:
            cells.append((opening, start))
            opening = None
        elif may_open:
            opening = start
    return cells if opening is None else [*cells, (opening, len(text))]


def blocks(file: Path, size: int) -> Iterator[bytes]:
    """The first `size` bytes."""
    with file.open("rb") as content:
        while block := content.read(min(size, _BLOCK_BYTES)):
            size -= len(block)
            yield block


@contextmanager
def copied(file: Path, size: int) -> Iterator[Path]:
    """DuckDB cannot stop at a given byte."""
    with TemporaryDirectory() as scratch:
        with (copy := Path(scratch) / file.name).open("wb") as out:
            out.writelines(blocks(file, size))
        yield copy
