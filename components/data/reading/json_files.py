"""Reading JSON Lines, or a JSON list of objects. Values become text, as a CSV's cells are."""

import ast
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ...errors import ChronoRecError
from .duck import FILE, blank_as_null, duck, limit, open_text, quoted
from .limits import MAX_JSON_LINE
from .table import Reading, Table, spelled_as

_SAMPLE = 100_000


def read_json(path: Path, reading: Reading) -> Table:
    reading = replace(reading, encoding="utf-8")
    _, first = next(_lines(path), (0, ""))
    if first.startswith("{'"):
        with TemporaryDirectory() as scratch:
            converted = _from_python_literals(path, reading, Path(scratch) / "converted.jsonl")
            table = _read(converted, replace(reading, copy=None), is_list=False)
        return replace(table, path=path, line_of=partial(_line_of, path))
    is_list = first.lstrip().startswith("[")
    try:
        return _read(path, reading, is_list=is_list)
    except ChronoRecError as error:
        # DuckDB's line numbers for JSON are not exact.
        if "Malformed JSON" in str(error) and not is_list:
            _refuse_malformed_line(path)
        raise


def _refuse_malformed_line(path: Path) -> None:
    for number, line in _lines(path):
        try:
            json.loads(line)
        except (ValueError, RecursionError) as error:
            why = (
                f"{error.msg} at character {error.pos + 1}"
                if isinstance(error, json.JSONDecodeError)
                else error
            )
            raise ChronoRecError(f"{path}, line {number} is not a JSON object: {why}.") from None
    raise ChronoRecError(f"{path} cannot be read: its lines must end in LF or CRLF, and be JSON.")


def _read(path: Path, reading: Reading, *, is_list: bool) -> Table:
    layout = "array" if is_list else "newline_delimited"
    options = {"format": layout, "maximum_object_size": MAX_JSON_LINE}
    with duck(path, reading) as database:

        def keys(rows: str) -> list[str]:
            found = database.query(
                f"SELECT unnest(json_keys(json)) FROM (FROM read_json_objects({FILE}) {rows})",
                **options,
            )
            return found.to_series().unique(maintain_order=True).to_list()

        names = keys(f"LIMIT {reading.rows or _SAMPLE}")
        if any(spelled_as(name, names) is None for name in reading.columns or ()):
            names = keys("")  # a key may first appear late in the file
        if not names:
            return Table(path, pl.DataFrame())
        chosen = reading.chosen(names)
        rows = database.query(
            f"SELECT {', '.join(map(quoted, chosen))} FROM read_json({FILE}) {limit(reading)}",
            columns=dict.fromkeys(chosen, "VARCHAR"),
            records="true",
            **options,
        )
    table = Table(path, blank_as_null(rows), names)
    return table if is_list else replace(table, line_of=partial(_line_of, path))


def _from_python_literals(path: Path, reading: Reading, converted: Path) -> Path:
    """Amazon's 2014 metadata is published as one Python dictionary a line."""
    with converted.open("w", encoding="utf-8") as out:
        for number, line in _lines(reading.copy or path):
            try:
                out.write(json.dumps(ast.literal_eval(line)) + "\n")
            except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
                raise ChronoRecError(f"{path}, line {number} is not a dictionary.") from None
    return converted


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers. A longer one than the limit is cut."""
    with open_text(path, "utf-8-sig") as file:
        lines = enumerate(iter(partial(file.readline, MAX_JSON_LINE), ""), start=1)
        yield from ((number, line) for number, line in lines if line.strip())


def _line_of(path: Path, row: int) -> int | None:
    return next((number for number, _ in islice(_lines(path), row, None)), None)
