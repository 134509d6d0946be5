"""Which files the settings name."""

import glob
from collections.abc import Iterable
from pathlib import Path

from ...errors import TransientError
from .limits import is_gzip

PARQUET, JSON = (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
_IN_A_FOLDER = (".csv", ".tsv", ".inter", *PARQUET, *JSON)


def kind_of(path: Path) -> str:
    """Its suffix, or the one before .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_text(file: Path) -> bool:
    return not is_gzip(file) and kind_of(file) not in PARQUET


def is_json_list(file: Path) -> bool:
    if kind_of(file) not in JSON:
        return False
    with file.open("rb") as content:
        return content.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")


def event_files(names: Iterable[str | Path], base: Path = Path()) -> list[Path]:
    """Each name is a file, a folder of files or a pattern such as `logs/*.csv`."""
    files: list[Path] = []
    for name in names:
        path = base / name
        if path.is_file():
            found = [path]
        elif path.is_dir():
            # Tools write under a name that starts with a dot or an underscore until they are done.
            # A workspace inside it has Parquet files of its own.
            holds_workspace = base.resolve().is_relative_to(path.resolve())
            found = [
                file
                for file in (path.iterdir() if holds_workspace else path.rglob("*"))
                if kind_of(file) in _IN_A_FOLDER
                and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
            ]
        else:
            found = [base / match for match in glob.glob(str(name), root_dir=base, recursive=True)]  # noqa: PTH207
        if not (found := sorted(filter(Path.is_file, found))):
            raise TransientError(
                f"{path} is not a file, nor a folder or pattern with CSV, Parquet or JSON Lines "
                "files. Put it back, or change its path."
            )
        files += found
    return list(dict.fromkeys(files))
