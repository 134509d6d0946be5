"""Copying a ledger that is in use, as it stood at one moment."""

from pathlib import Path

from sqlalchemy import Connection, Table, delete, func, insert, select

from ..components.errors import ChronoRecError
from .ledger import Ledger
from .sqlite import copy_database
from .tables import Base, ChampionRow

_ROWS_AT_ONCE = 5000


def copy_ledger(source: Path | str, target: Path | str) -> None:
    """Each is a SQLite file or a PostgreSQL URL. The target must hold nothing yet."""
    if isinstance(source, Path) and isinstance(target, Path):
        copy_database(source, target)
        return
    old, new = Ledger(source).engine, Ledger(target).engine
    with old.connect() as reading, new.begin() as writing:
        if isinstance(source, Path):
            reading.exec_driver_sql("BEGIN")
        else:
            reading.execution_options(isolation_level="REPEATABLE READ")
        writing.execute(delete(ChampionRow).filter_by(version=None))
        for table in Base.metadata.sorted_tables:
            if writing.execute(select(table).limit(1)).first():
                raise ChronoRecError("The new ledger's database is not empty. Make a new one.")
            rows = reading.execute(select(table), execution_options={"yield_per": _ROWS_AT_ONCE})
            for some in rows.mappings().partitions():
                writing.execute(insert(table), [dict(row) for row in some])
            if not isinstance(target, Path):
                _continue_numbering(writing, table)
    new.dispose()


def _continue_numbering(connection: Connection, table: Table) -> None:
    if (key := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, key.name)
        connection.execute(select(func.setval(sequence, func.max(key))))
