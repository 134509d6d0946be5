"""The PostgreSQL and MLflow servers that bin/with-stores starts."""

import os
import select
import socket
import socketserver
import threading
import uuid
from contextlib import contextmanager, suppress

import pytest
from sqlalchemy import NullPool, create_engine, make_url

POSTGRES, MLFLOW = (os.environ.get(f"TEST_{name}_URL") for name in ("POSTGRES", "MLFLOW"))
needs_stores = pytest.mark.skipif(not POSTGRES, reason="run it as `bin/with-stores bin/test`")


def execute(url, *statements):
    with create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool).connect() as server:
        for statement in statements:
            server.exec_driver_sql(statement)


def new_database():
    name = f"test_{uuid.uuid4().hex}"
    execute(f"{POSTGRES}/postgres", f"CREATE DATABASE {name}")
    return f"{POSTGRES}/{name}"


class Proxy(socketserver.ThreadingTCPServer):
    """While it hangs, it swallows what is sent. A connection that has lost bytes stays dead."""

    daemon_threads, hangs = True, False


@contextmanager
def proxied(url):
    """The proxy, and the database's URL through it."""
    url = make_url(url)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection((url.host, url.port)) as server:
                ends, is_dead = {self.request: server, server: self.request}, False
                for end in ends:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while sent := (source := select.select([*ends], [], [])[0][0]).recv(1 << 16):
                    if not (is_dead := is_dead or proxy.hangs):
                        ends[source].sendall(sent)

    with Proxy(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy, str(url.set(port=proxy.server_address[1]))
        proxy.shutdown()
