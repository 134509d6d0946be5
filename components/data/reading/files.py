"""Choosing a file's reader by its name."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from ...errors import ChronoRecError, TransientError
from .csv_files import read_csv
from .growing import Prefix, copied, planned
from .json_files import read_json
from .limits import check_gzip, is_gzip, require_room
from .sources import JSON, PARQUET, kind_of
from .table import CUT_SHORT, EmptyFileError, Reading, Table
from .unfinished import (
    ChangedError,
    ends_a_line,
    ends_in_quotes,
    lacks_its_end,
    unchanged,
    wait_until_finished,
)

_ADVICE = {
    **dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"), "Unpack it first."),
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "Save it as CSV."),
    **dict.fromkeys((".db", ".sqlite"), "Read it with --database sqlite:///FILE and --query."),
}


def read_table(path: Path, reading: Reading) -> Table:
    if not path.is_file():
        raise ChronoRecError(f"{path} is not a file. Give a CSV, Parquet or JSON Lines file.")
    _require_known_kind(path)
    wait_until_finished([path])
    return _read_whole(path, reading)


def _require_known_kind(path: Path) -> None:
    if advice := _ADVICE.get(kind_of(path)):
        raise ChronoRecError(f"{path} is not a CSV, Parquet or JSON Lines file. {advice}")


def _read_whole(path: Path, reading: Reading) -> Table:
    with unchanged([source := reading.copy or path]):
        may_be_cut = lacks_its_end(source)
        try:
            return replace(_read(path, reading), lacks_its_end=may_be_cut)
        except ChronoRecError as error:
            if not isinstance(error, TransientError) and (may_be_cut or ends_in_quotes(source)):
                raise TransientError(f"{str(error).rstrip('.')}. {CUT_SHORT}") from None
            raise


def _read_log(path: Path, reading: Reading, prefix: Prefix) -> Table:
    """It is copied only if it has more than the prefix."""
    with suppress(ChangedError), unchanged([path]):
        if path.stat().st_size == prefix.size:
            return _read_whole(path, reading)
    if not prefix.has_grown(path):
        raise ChangedError(path)
    wait_until_finished([path], logs=[path], grown=[path])  # an export may have opened it since
    with copied(path, prefix.size) as copy:
        # What was taken for a last row without a line break has gone on.
        if not prefix.begins(copy) or (prefix.size and not ends_a_line(copy)):
            raise ChangedError(path)
        return _read_whole(path, replace(reading, copy=copy))


def _read(path: Path, reading: Reading) -> Table:
    kind = kind_of(path)
    is_empty = not (reading.copy or path).stat().st_size
    if is_gzip(path) and not is_empty:
        is_empty = not check_gzip(path, whole=reading.rows is None)
    if not is_empty:
        read = _read_parquet if kind in PARQUET else read_json if kind in JSON else read_csv
        if not (table := read(path, reading)).rows.is_empty():
            return table
    raise EmptyFileError(f"{path} has no data rows.")


def read_tables(paths: Sequence[Path], reading: Reading) -> Iterator[Table]:
    """Those that have rows. The export of a closed day has none, and only all being so is wrong."""
    for path in paths:
        _require_known_kind(path)
    sizes = planned.get() or {}
    grown = {path for path in paths if path in sizes and path.stat().st_size > sizes[path]}
    prefixes = wait_until_finished(paths, logs=paths, grown=grown)
    prefixes |= {path: Prefix.of(path, sizes[path]) for path in prefixes if path in sizes}
    empty = []
    for path in paths:
        try:
            prefix = prefixes.get(path)
            yield _read_log(path, reading, prefix) if prefix else _read_whole(path, reading)
        except EmptyFileError as error:
            empty.append(error)
    if len(empty) == len(paths):
        raise empty[0]


def _read_parquet(path: Path, reading: Reading) -> Table:
    try:
        file = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        names = file.collect_schema().names()
        chosen = reading.chosen(names)
        if reading.rows is None:
            require_room(path, file.select(pl.len()).collect().item(), len(chosen))
        rows = pl.read_parquet(path, columns=chosen, n_rows=reading.rows, glob=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise ChronoRecError(f"{path} cannot be read: {str(error).splitlines()[0]}") from None
    return Table(path, rows, names)
