"""Opening the ledger's database, and bringing it up to the current format."""

from pathlib import Path

from sqlalchemy import Connection, Engine, event, inspect, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from ..components.errors import ChronoRecError, TransientError
from . import sqlite

FORMAT = 2
_MIGRATION_LOCK = 0x43685265
_NO_PERMISSION, _PAST_A_LIMIT = "42501", "54000"


class BadRowError(ChronoRecError):
    """The database will never take this value, however often it is sent."""


def open_database(where: Path | str, timeout: float) -> Engine:
    """A SQLite file, or a PostgreSQL URL."""
    engine = _engine(where, timeout)
    event.listen(engine, "handle_error", _explain)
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


def _engine(where: Path | str, timeout: float) -> Engine:
    if isinstance(where, Path):
        return sqlite.ledger_engine(where, timeout)
    try:
        from . import postgres
    except ModuleNotFoundError:
        raise ChronoRecError("A PostgreSQL ledger needs `pip install 'psycopg[binary]'`.") from None
    return postgres.ledger_engine(where, timeout)


def _explain(context: ExceptionContext) -> None:
    """Errors reach logs and webhooks. Their parameters and later lines may hold users' ids."""
    error, original = context.sqlalchemy_exception, context.original_exception
    if (
        context.is_pre_ping
        or not isinstance(error, DBAPIError)
        or isinstance(error, IntegrityError)
    ):
        return
    cause, code = str(original).partition("\n")[0].rstrip("."), getattr(original, "sqlstate", None)
    if isinstance(error, DataError) or code == _PAST_A_LIMIT:
        raise BadRowError(f"The ledger cannot store a value: {cause}.")
    if code == _NO_PERMISSION:
        cause += ". Its user needs CREATE on the schema, and to read and write every table"
    elif sqlite.is_damage(original):
        cause += ". Go back to a copy made by `chronorec backup`"
    raise TransientError(f"The ledger cannot be used: {cause}.")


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
