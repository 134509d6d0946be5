"""Opening the ledger's database, and bringing it up to the current format."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError

from ..components.errors import ChronoRecError, PassingError

FORMAT = 2
_MIGRATION_LOCK = 0x43685265


def sqlite_engine(file: Path) -> Engine:
    url = URL.create("sqlite", database=str(file))
    return create_engine(url, poolclass=NullPool, connect_args={"timeout": 30})


def open_database(where: Path | str) -> Engine:
    """A SQLite file, or a PostgreSQL URL."""
    engine = _engine(where)
    event.listen(engine, "handle_error", _as_passing)
    with engine.connect() as connection:
        found = _format_of(connection)
    if found > FORMAT:
        raise ChronoRecError(
            f"The ledger {where} has format {found}, and this release reads up to {FORMAT}. "
            "Upgrade ChronoRec."
        )
    if found < FORMAT:
        with engine.begin() as connection:
            _migrate(connection)
    return engine


def _engine(where: Path | str) -> Engine:
    # Errors reach logs and webhooks, and parameters hold users' ids.
    if isinstance(where, Path):
        url = URL.create("sqlite", database=str(where))
        engine = create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)
        event.listen(engine, "connect", _erase_what_is_deleted)
        return engine
    try:
        return create_engine(
            where, pool_pre_ping=True, connect_args={"connect_timeout": 5}, hide_parameters=True
        )
    except ModuleNotFoundError:
        raise ChronoRecError("A PostgreSQL ledger needs `pip install 'psycopg[binary]'`.") from None


def _erase_what_is_deleted(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA secure_delete = ON")


def _as_passing(context: ExceptionContext) -> None:
    if isinstance(context.sqlalchemy_exception, OperationalError) and not context.is_pre_ping:
        cause = " ".join(str(context.original_exception).split())
        raise PassingError(f"The ledger cannot be used: {cause}")


def _format_of(connection: Connection) -> int:
    if not inspect(connection).has_table("alembic_version"):
        return 0
    found = str(connection.scalar(text("SELECT version_num FROM alembic_version")) or 0)
    if not found.isdecimal():
        raise ChronoRecError("Another program uses the ledger's database. Give it one of its own.")
    return int(found)


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    # One process at a time, and all or nothing: SQLite would commit each CREATE TABLE alone.
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
    config = Config(attributes={"connection": connection})
    scripts = str(Path(__file__).parent / "migrations")
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    command.upgrade(config, "head")
