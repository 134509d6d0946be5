"""Reading CSV. Cells stay text, so that ids such as 007 keep their spelling."""

import csv
import re
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import ChronoRecError
from .duck import FILE, UNEVEN, Duck, blank_as_null, duck, explained, limit, open_text, quoted
from .limits import MAX_CSV_LINE
from .table import Reading, Table

_MAX_TITLE_LINES, _MAX_REJECTS = 5, 10_000
_RECBOLE_TYPE = r":(token|float)(_seq)?$"


class Dialect(NamedTuple):
    delim: str
    names: list[str]
    skip: int = 0
    header: bool = False
    quote: str = ""
    escape: str = ""


_RATINGS = ["user_id", "item_id", "rating", "timestamp"]
_WITHOUT_HEADER = {
    "ratings.dat": Dialect("::", _RATINGS),
    "movies.dat": Dialect("::", ["item_id", "title", "genres"]),
    "u.data": Dialect("\t", _RATINGS),
    "u.item": Dialect("|", ["item_id", "title", *(f"column{n}" for n in range(2, 24))]),
}
"""MovieLens's older files."""


def read_csv(path: Path, reading: Reading) -> Table:
    with duck(path, reading) as database:
        dialect = _WITHOUT_HEADER.get(path.name) or _sniff(database, reading)
        names = [re.sub(_RECBOLE_TYPE, "", name) for name in dialect.names]
        rows = database.query(
            f"SELECT {', '.join(map(quoted, reading.chosen(names)))} "
            f"FROM read_csv({FILE}) {limit(reading)}",
            **{name: value for name, value in dialect._asdict().items() if name != "names"},
            columns=dict.fromkeys(names, "VARCHAR"),
            auto_detect=False,
            encoding=reading.encoding,
            max_line_size=MAX_CSV_LINE,
            store_rejects=True,
            rejects_limit=_MAX_REJECTS,
        )
        _refuse_rejects(database, reading, len(names))
    line_of = partial(_line_of, path, reading, dialect)
    return Table(path, blank_as_null(rows), names, line_of, decimal_comma=dialect.delim == ";")


def _sniff(database: Duck, reading: Reading) -> Dialect:
    is_recbole = database.path.suffix in (".inter", ".item")
    quote = "" if is_recbole else '"'

    def sniff(**options: Any) -> Dialect:
        (found,) = database.query(
            f"SELECT Delimiter, Escape, SkipRows, Columns FROM sniff_csv({FILE})",
            header=not reading.header,
            all_varchar=True,
            quote=quote,
            comment="",
            encoding=reading.encoding,
            **options | ({"delim": "\t"} if is_recbole else {}),
        ).iter_rows()
        names, escape = [column["name"] for column in found[3]], "\\" if found[1] == "\\" else quote
        return Dialect(found[0], names, found[2], not reading.header, quote, escape)

    dialect, options = sniff(), {}
    # One uneven row makes DuckDB take each line for one cell, or all above it for a title. Without
    # that row it finds the dialect, and the read then names the row's line.
    if dialect.skip > _MAX_TITLE_LINES or _is_unsplit(dialect):
        dialect = sniff(**(options := {"ignore_errors": True}))
    if _is_unsplit(dialect):
        raise ChronoRecError(f"{database.path} cannot be read: {UNEVEN}")
    if reading.header:
        if len(reading.header) != len(dialect.names):
            raise ChronoRecError(
                f"{database.path} has {len(dialect.names)} columns, and --header (data.header in "
                f"params.yaml) names {len(reading.header)}."
            )
        return dialect._replace(names=list(reading.header))
    # A spreadsheet pads a title with empty cells, and DuckDB takes that for the header.
    skips = range(dialect.skip + 1, _MAX_TITLE_LINES + 1)
    below = (sniff(skip=skip, **options) for skip in skips)
    return next(filter(_is_named, below), dialect) if not _is_named(dialect) else dialect


def _is_unsplit(dialect: Dialect) -> bool:
    return len(dialect.names) == 1 and bool(re.search(r"[,;|\t]", dialect.names[0]))


def _is_named(dialect: Dialect) -> bool:
    """pandas leaves the first name out, so that one is not counted."""
    unnamed = sum(bool(re.fullmatch(r"column\d+", name)) for name in dialect.names[1:])
    return unnamed < len(dialect.names) / 3


def _refuse_rejects(database: Duck, reading: Reading, width: int) -> None:
    """A line of spaces is a blank row. Any other that DuckDB set aside is an error."""
    rejects = database.connection.sql(
        "SELECT line, error_type, error_message, trim(csv_line, ' \t\r\n\x1a') = '' "
        "FROM reject_errors ORDER BY line"
    ).fetchall()
    for line, kind, message, is_blank in rejects:
        if not is_blank or len(rejects) >= _MAX_REJECTS:
            cause = {
                "MISSING COLUMNS": f"it has fewer than the header's {width} cells.",
                "TOO MANY COLUMNS": f"it has more than the header's {width} cells. Quote any text "
                "that holds the separator, and give each export as its own file.",
            }.get(kind, explained(message, reading))
            raise ChronoRecError(f"{database.path}, line {line} cannot be read: {cause}")


def _line_of(path: Path, reading: Reading, dialect: Dialect, row: int) -> int | None:
    """Where the row starts. DuckDB does not say, and a quoted cell may span lines."""
    csv.field_size_limit(MAX_CSV_LINE)
    with open_text(path, reading.encoding) as file:
        records = csv.reader(
            islice(file, dialect.skip, None),
            delimiter=dialect.delim[0],
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            escapechar="\\" if dialect.escape == "\\" else None,
        )
        start, above = 1, row + dialect.header
        for cells in records:
            if len(cells) > 1 and (above := above - 1) < 0:
                return dialect.skip + start
            start = records.line_num + 1
    return None
