"""Connecting to a PostgreSQL ledger."""

from typing import Any

import psycopg
from sqlalchemy import Engine, create_engine, event


def ledger_engine(url: str, timeout: float) -> Engine:
    """No exchange takes longer than `timeout`. Keepalives would miss a server that has hung."""

    class Connection(psycopg.Connection[Any]):
        def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = timeout) -> Any:
            try:
                return super().wait(gen, interval, timeout)
            except psycopg.errors._WaitTimeout:
                self.close()
                raise psycopg.OperationalError(f"it gave no answer in {timeout:g} s") from None

    engine = create_engine(url, pool_pre_ping=True, pool_timeout=timeout, hide_parameters=True)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _entry: Any, arguments: Any, options: Any) -> Connection:
        return Connection.connect(*arguments, **{"connect_timeout": 5} | options)

    return engine
