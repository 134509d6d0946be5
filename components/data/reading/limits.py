"""What no real log or catalogue goes past."""

import gzip
import zlib
from pathlib import Path

import psutil

from ...errors import ChronoRecError, TransientError

MAX_CSV_LINE, MAX_JSON_LINE = 2_000_000, 16 << 20
MAX_ID_BYTES = 2048
"""In files, requests, events and commands. PostgreSQL indexes no more than about 2,700."""
MAX_VALUE_BYTES, MAX_TEXT_BYTES = 4096, 1 << 20
_FREE_BYTES, _MAX_EXPANSION = 256 << 20, 200
_BYTES_A_CELL = 8


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def check_gzip(path: Path, *, whole: bool) -> int:
    """Returns how many bytes it read. DuckDB would not notice a download that was cut short."""
    size = 0
    try:
        with path.open("rb") as packed, gzip.open(packed) as unpacked:
            while (whole or size < 2 * _FREE_BYTES) and (block := unpacked.read(1 << 22)):
                size += len(block)
                require_modest_expansion(path, packed.tell(), size)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise TransientError(f"{path} is not a whole gzip file: {error}.") from None
    return size


def require_modest_expansion(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > _FREE_BYTES + _MAX_EXPANSION * packed:
        raise ChronoRecError(
            f"{path} expands to more than {_MAX_EXPANSION} times its size, which real data does "
            "not. If it is right, decompress it yourself."
        )


def require_room(path: Path, rows: int, columns: int) -> None:
    """A small Parquet file can stand for any number of rows."""
    needed, memory = rows * columns * _BYTES_A_CELL, psutil.virtual_memory().total
    if needed > memory:
        raise ChronoRecError(
            f"{path} has {rows:,} rows, which need at least {needed / 1e9:,.0f} GB of memory, and "
            f"this machine has {memory / 1e9:,.0f} GB."
        )
