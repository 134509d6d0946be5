"""What the readers that use DuckDB share."""

import glob
import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import duckdb
import polars as pl

from ...errors import ChronoRecError
from .limits import is_gzip
from .table import Reading, stripped


class Duck:
    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path, source: Path) -> None:
        self.connection, self.path, self.source = connection, path, source

    def query(self, template: str, **options: Any) -> pl.DataFrame:
        """FILE in the template stands for a reader's arguments: the path and the options."""
        options["compression"] = "gzip" if is_gzip(self.path) else "uncompressed"
        arguments = ", ".join(["?", "hive_partitioning = false", *(f"{n} = ?" for n in options)])
        values = [glob.escape(str(self.source.absolute())), *options.values()]
        # A column's name cannot hold a NUL, so no name is taken for the marker.
        found: pl.DataFrame = self.connection.sql(
            template.replace(FILE, arguments), params=values
        ).pl()
        return found


FILE = "\0"


@contextmanager
def duck(path: Path, reading: Reading) -> Iterator[Duck]:
    # Without a folder for it, DuckDB would spill into the working directory.
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}
    source = reading.copy or path
    try:
        with duckdb.connect(config=config) as connection:
            connection.execute("SET enable_progress_bar = false")  # it would go to stdout
            yield Duck(connection, path, source)
    except duckdb.Error as error:
        cause = explained(str(error).replace(str(source), str(path)), reading)
        raise ChronoRecError(f"{path} cannot be read: {cause}") from None


def explained(error: str, reading: Reading) -> str:
    """DuckDB's message, without its echo of the line and its advice on its own options."""
    if size := re.search(r"Maximum line size of (\d+)|maximum_object_size\W+of (\d+)", error):
        return f"it has a line of more than {int(size[1] or size[2]):,} bytes."
    cause = re.sub(r"Original Line:.*\n", "", error)
    cause = re.split(r"Possible|Try |\n\n", cause)[0]
    if re.search("when sniffing|invalid state", cause):
        return UNEVEN
    if re.search("unicode|encoded|UTF-8", cause, re.IGNORECASE):
        return (
            f"it is not {reading.encoding} text. Save it as UTF-8 or, for CSV, pass --encoding "
            "(data.encoding in params.yaml)."
        )
    return " ".join(cause.split()).removeprefix("Invalid Input Error: ")[:400]


UNEVEN = (
    "its rows do not all split as the header does. Look for a mix of LF and CRLF line endings, an "
    "unclosed quote, or a separator in unquoted text."
)


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def limit(reading: Reading) -> str:
    return "" if reading.rows is None else f"LIMIT {reading.rows}"


def open_text(path: Path, encoding: str) -> IO[str]:
    """For finding lines. It is DuckDB that refuses text in another encoding."""
    opener = gzip.open if is_gzip(path) else open
    return opener(path, "rt", encoding=encoding, errors="replace", newline="")


def blank_as_null(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([stripped(column) for column in rows])
