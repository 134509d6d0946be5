"""Statements that SQLite and PostgreSQL take alike, whatever the number of values."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from sqlalchemy import Row, Select, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Mapped, Session

from .tables import Base, Transaction

Value = TypeVar("Value")
_VALUES_A_STATEMENT, _ROWS_A_PAGE = 2000, 50_000


def in_parts(values: Iterable[Value]) -> Iterator[list[Value]]:
    """A statement takes only so many values, and a long transaction holds up other writers."""
    listed = list(values)
    for first in range(0, len(listed), _VALUES_A_STATEMENT):
        yield listed[first : first + _VALUES_A_STATEMENT]


def upsert(session: Session, table: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do on a conflict."""
    is_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite.insert(table) if is_sqlite else postgresql.insert(table)


def pages(
    transaction: Transaction, query: Select[*tuple[Any, ...]], key: Mapped[int]
) -> Iterator[list[Row[*tuple[Any, ...]]]]:
    """The query's rows in the order of a serial key. Each page is a short transaction."""
    with transaction() as session:
        least, most = (session.scalar(select(end(key))) or 0 for end in (func.min, func.max))
    for first in range(least, most + 1, _ROWS_A_PAGE):
        page = query.where(key.between(first, first + _ROWS_A_PAGE - 1)).order_by(key)
        with transaction() as session:
            rows = list(session.connection().execute(page).all())
        yield rows
