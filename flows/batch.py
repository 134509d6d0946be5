"""Answering a file of requests."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from ..components.answering.predictor import Predictor
from ..components.answering.request import Request
from ..components.errors import ChronoRecError
from ..components.files import replacing

_REQUESTS_A_CHUNK, _ENTRIES_A_CHUNK = 8192, 200_000


def read_requests(file: Path, predictor: Predictor) -> Iterator[Request]:
    """One JSON object a line. Blank lines are passed over."""
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, start=1):
                if line.strip():
                    yield predictor.parse(line, f"{file}, line {number}")
    except UnicodeDecodeError:
        raise ChronoRecError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def write_answers(predictor: Predictor, requests: Iterable[Request], out: TextIO) -> int:
    """Returns how many were written."""
    count = 0
    for chunk in _chunks(requests):
        out.writelines(json.dumps(answer) + "\n" for answer in predictor.answer(chunk))
        count += len(chunk)
    return count


def save_answers(predictor: Predictor, requests: Iterable[Request], file: Path) -> int:
    """The file appears whole, or is left as it was."""
    if not file.parent.is_dir():
        raise ChronoRecError(f"The folder of {file} does not exist. Make it first.")
    if file.exists() and not file.is_file():
        raise ChronoRecError(f"{file} is not a plain file. For standard output, leave --out out.")
    with replacing(file.resolve()) as partial, partial.open("w", encoding="utf-8") as out:
        return write_answers(predictor, requests, out)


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
