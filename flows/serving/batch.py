"""Answering a file of requests."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ...components.answering.predictor import Predictor
from ...components.answering.request import Request, parse_request
from ...components.errors import ChronoRecError, TransientError
from ...components.runtime.files import replacing

_REQUESTS_A_CHUNK, _ENTRIES_A_CHUNK = 8192, 200_000


BadLine = Callable[[int, str], None]
"""Is given a line's number and what is wrong with it."""


def read_requests(file: Path, predictor: Predictor, on_bad: BadLine | None) -> Iterator[Request]:
    """One JSON object a line. Without `on_bad`, a bad line is an error."""
    for number, line in _lines(file):
        try:
            yield predictor.parse(line, f"{file}, line {number}")
        except TransientError:
            raise
        except ChronoRecError as error:
            if on_bad is None:
                hint = "To answer the other lines, add --bad-lines FILE."
                raise ChronoRecError(f"{str(error).rstrip('.')}. {hint}") from None
            on_bad(number, str(error))


def read_users(file: Path) -> Iterator[str]:
    """One id a line."""
    return (line.strip() for _, line in _lines(file))


def at_one_time(requests: Iterable[Request], moment: str | None) -> Iterator[Request]:
    """Those without a time get `moment`, or else the time at which the batch began."""
    given = parse_request({"time": moment or time.time()}, "--time", needs_candidates=False).time
    return (r.model_copy(update={"time": given}) if r.time is None else r for r in requests)


def write_answers(predictor: Predictor, requests: Iterable[Request], out: TextIO) -> int:
    """Returns how many were written."""
    count = 0
    for chunk in _chunks(requests):
        out.writelines(json.dumps(answer) + "\n" for answer in predictor.answer(chunk))
        count += len(chunk)
    return count


@contextmanager
def whole_file(file: Path) -> Iterator[TextIO]:
    """It appears whole, or is left as it was."""
    if not file.parent.is_dir():
        raise ChronoRecError(f"The folder of {file} does not exist. Make it first.")
    if file.exists() and not file.is_file():
        raise ChronoRecError(f"{file} is not a plain file. For standard output, leave --out out.")
    with replacing(file.resolve()) as partial, partial.open("w", encoding="utf-8") as out:
        yield out


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    """With their numbers. Blank ones are passed over."""
    try:
        with file.open(encoding="utf-8-sig") as lines:
            yield from ((n, line) for n, line in enumerate(lines, start=1) if line.strip())
    except UnicodeDecodeError:
        raise ChronoRecError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _chunks(requests: Iterable[Request]) -> Iterator[list[Request]]:
    """Long histories and lists make smaller chunks, so that memory stays bounded."""
    chunk: list[Request] = []
    entries = 0
    for request in requests:
        chunk.append(request)
        lists = (request.history, request.candidates, request.exclude, request.basket)
        entries += sum(len(one or ()) for one in lists)
        if len(chunk) == _REQUESTS_A_CHUNK or entries >= _ENTRIES_A_CHUNK:
            yield chunk
            chunk, entries = [], 0
    yield chunk
