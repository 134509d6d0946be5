"""Opening the ledger's database, and bringing it up to the current format."""

from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, inspect, text

from ..components.errors import ChronoRecError

FORMAT = 1


def sqlite_engine(file: Path) -> Engine:
    url = URL.create("sqlite", database=str(file))
    return create_engine(url, poolclass=NullPool, connect_args={"timeout": 30})


def open_database(file: Path) -> Engine:
    engine = sqlite_engine(file)
    with engine.connect() as connection:
        found = _format_of(connection)
    if found > FORMAT:
        raise ChronoRecError(
            f"The ledger {file} has format {found}, and this release reads up to {FORMAT}. "
            "Upgrade ChronoRec."
        )
    if found < FORMAT:
        with FileLock(f"{file}.lock"), engine.begin() as connection:
            _migrate(connection)
    return engine


def _format_of(connection: Connection) -> int:
    if not inspect(connection).has_table("alembic_version"):
        return 0
    return int(connection.scalar(text("SELECT version_num FROM alembic_version")) or 0)


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    # SQLite's driver would otherwise commit each CREATE TABLE alone, and a crash would leave half.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection})
    scripts = str(Path(__file__).parent / "migrations")
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    command.upgrade(config, "head")
