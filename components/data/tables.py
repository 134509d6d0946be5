"""Reading a CSV or Parquet file into a table, and naming a cell that is wrong."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl

from ..errors import ChronoRecError

_PARQUET_SUFFIXES = (".parquet", ".pq")
_MAX_TITLE_LINES = 5
_UNEVEN = (
    "its rows do not all split as the header does. Look for a line that is cut short or holds "
    "only spaces, an unclosed quote, a separator in unquoted text, or mixed line endings."
)


class EmptyFileError(ChronoRecError):
    pass


@dataclass(frozen=True)
class Table:
    path: Path
    rows: pl.DataFrame

    def column(self, name: str, setting: str) -> pl.Series:
        if name not in self.rows.columns:
            raise ChronoRecError(
                f"{self.path} has no column {name!r}. Its columns are "
                f"{', '.join(self.rows.columns)}. Name one of them as {setting}."
            )
        column = self.rows[name]
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            raise ChronoRecError(
                f"{self.path}, column {name!r}: {setting} needs text or numbers, "
                f"and this holds {column.dtype}."
            )
        return column.fill_nan(None) if column.dtype.is_float() else column

    def refuse_where(self, wrong: pl.Series, column: str, problem: str) -> None:
        """Stop at the first wrong cell, if there is one."""
        found = wrong.arg_true()
        if len(found):
            value = str(self.rows[column][found[0]])[:80]
            others = f" ({len(found) - 1:,} more rows are like it.)" if len(found) > 1 else ""
            raise ChronoRecError(
                f"{self.path}, data row {found[0] + 1}, column {column!r}: "
                f"{value!r} {problem}{others}"
            )


def read_table(path: Path, encoding: str = "utf-8") -> Table:
    """CSV cells stay text, so that ids such as 007 keep their spelling."""
    if not path.is_file():
        raise ChronoRecError(f"{path} is not a file. Give the path of a CSV or Parquet file.")
    if not path.stat().st_size:
        raise EmptyFileError(f"{path} has no data rows.")
    try:
        if path.suffix.lower() in _PARQUET_SUFFIXES:
            rows = pl.read_parquet(path, glob=False)
        else:
            rows = _read_csv(path, encoding)
    except (duckdb.Error, pl.exceptions.PolarsError, OSError) as error:
        raise ChronoRecError(f"{path} cannot be read: {_cause(error, encoding)}") from None
    if rows.is_empty():
        raise EmptyFileError(f"{path} has no data rows.")
    return Table(path, rows)


def read_tables(paths: Sequence[Path], encoding: str = "utf-8") -> Iterator[Table]:
    """Those that have rows. The export of a closed day has none, and only all being so is wrong."""
    empty = []
    for path in paths:
        try:
            yield read_table(path, encoding)
        except EmptyFileError as error:
            empty.append(error)
    if len(empty) == len(paths):
        raise empty[0]


def _read_csv(path: Path, encoding: str) -> pl.DataFrame:
    arguments = """
        (?, encoding = ?, header = true, all_varchar = true,
         quote = '"', comment = '', hive_partitioning = false)
    """
    values = [glob.escape(str(path)), encoding]
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        rows: pl.DataFrame = database.sql(f"FROM read_csv{arguments}", params=values).pl()
        skipped = (
            database.sql(f"SELECT SkipRows FROM sniff_csv{arguments}", params=values).pl().item()
        )
    # DuckDB takes all that stands above the widest rows for a title, even a whole earlier export.
    if skipped > _MAX_TITLE_LINES:
        raise ChronoRecError(
            f"{path} cannot be read: line {skipped + 1} has more cells than the {skipped} lines "
            "above it. Remove what stands above the header, or give each export as its own file."
        )
    # Where no separator splits every row evenly, DuckDB gives each line as one cell.
    if rows.width == 1 and re.search(r"[,;|\t]", rows.columns[0]):
        raise ChronoRecError(f"{path} cannot be read: {_UNEVEN}")
    return rows.select(pl.all().str.strip_chars().replace("", None))


def _cause(error: Exception, encoding: str) -> str:
    text = str(error).split("Possible")[0].split("\n\n")[0]
    if re.search("unicode|encoded", text, re.IGNORECASE):
        return f"it is not {encoding} text. Pass --encoding, or set data.encoding in params.yaml."
    if "when sniffing" in text:
        return _UNEVEN
    return " ".join(text.split())[:400]
