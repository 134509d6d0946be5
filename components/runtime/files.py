"""Writing a file whole or not at all, and hashing files."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` if the block succeeds."""
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def flush_to_disk(folder: Path) -> None:
    """So that the folder outlasts a loss of power, as the record that will name it does."""
    if os.name == "nt":  # it flushes neither a folder, nor a file that is only being read
        return
    for path in filter(lambda one: not one.is_symlink(), [folder, *folder.rglob("*")]):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def digest(*values: object) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def digest_files(*paths: Path, pattern: str = "*") -> str:
    """A short hash of the files' contents. A folder stands for its files that match `pattern`."""
    hashes = []
    for path in paths:
        for file in sorted(path.rglob(pattern)) if path.is_dir() else [path]:
            if file.is_file():
                with file.open("rb") as content:
                    hashes.append(hashlib.file_digest(content, "sha256").hexdigest())
    return digest(hashes)
