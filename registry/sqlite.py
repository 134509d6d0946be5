"""SQLite files: connecting to the ledger's, copying one that is in use, and checking one."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.pool import ConnectionPoolEntry

from ..components.errors import TransientError

_NO_WRITING = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_FULL,
)
_SETTINGS = ("synchronous = FULL", "secure_delete = ON", f"journal_size_limit = {1 << 24}")


class _ReadOnly(sqlite3.Connection):
    """It takes the file as unchanging, so it serves one transaction only."""


def sqlite_url(file: Path) -> URL:
    return URL.create("sqlite", database=str(file))


def ledger_engine(file: Path, timeout: float) -> Engine:
    """With a write-ahead log, under which no reader waits, and none holds up a writer."""
    engine = create_engine(
        sqlite_url(file), creator=lambda: _connect(file, timeout), hide_parameters=True
    )

    @event.listens_for(engine, "checkin")
    def drop_if_read_only(connection: object, entry: ConnectionPoolEntry) -> None:
        if isinstance(connection, _ReadOnly):
            entry.invalidate()

    return engine


def _connect(file: Path, timeout: float) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout, check_same_thread=False)
    try:
        for setting in ("journal_mode = WAL", *_SETTINGS):
            connection.execute(f"PRAGMA {setting}")
        connection.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        code, log = error.sqlite_errorcode & 0xFF, file.with_name(f"{file.name}-wal")
        if code == sqlite3.SQLITE_BUSY:  # another process is making the same change
            return connection
        connection.close()
        # Reading needs files beside the log, which a full disk or a user who may only read
        # cannot make. Without a log, the file alone is the whole ledger.
        if code not in _NO_WRITING or (log.exists() and log.stat().st_size):
            raise
        uri = f"{file.absolute().as_uri()}?immutable=1"
        return sqlite3.connect(uri, check_same_thread=False, factory=_ReadOnly, uri=True)
    return connection


def copy_database(source: Path, target: Path) -> None:
    """As it stood at one moment. A plain copy of a file that is being written is corrupt."""
    with closing(sqlite3.connect(source, 30)) as database, closing(sqlite3.connect(target)) as copy:
        database.backup(copy)


def damage_in(file: Path) -> str | None:
    """It reads the whole file. One that is only locked or out of reach is not called damaged."""
    try:
        with closing(sqlite3.connect(file, 5)) as database:
            (found,) = database.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        found = str(error) if is_damage(error) else "ok"
    return None if found == "ok" else " ".join(found.split())


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def erase_log(file: Path) -> None:
    """What was deleted stays in the write-ahead log until it is emptied."""
    with closing(sqlite3.connect(file, 120)) as database:
        (is_busy, *_) = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise TransientError(f"Another program keeps {file} busy. Close it, and try again.")
