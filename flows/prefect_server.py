"""A private Prefect server for the length of one run."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .lifetime import OWNER, environment, exit_with_owner


@contextmanager
def prefect_api(home: Path) -> Iterator[None]:
    """Point Prefect at the server in PREFECT_API_URL, or else at one that keeps its data in `home`.

    Prefect's own temporary server has no password, and is orphaned when its parent is killed.
    """
    quiet = {"PREFECT_LOGGING_LEVEL": os.environ.get("PREFECT_LOGGING_LEVEL", "CRITICAL")}
    with ExitStack() as stack:
        stack.enter_context(environment(**quiet))
        if not os.environ.get("PREFECT_API_URL"):
            stack.enter_context(_private_server(home))
        yield


@contextmanager
def _private_server(home: Path) -> Iterator[None]:
    home.mkdir(exist_ok=True)
    password = f"chronorec:{secrets.token_urlsafe()}"
    variables = {
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
        "PREFECT_SERVER_UI_ENABLED": "false",
        OWNER: str(os.getpid()),
    }
    with (
        environment(PREFECT_HOME=str(home), no_proxy=_with_loopback()),
        (home / "server.log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            # Ctrl-C should reach only the flow, which still has to report that it stopped.
            start_new_session=True,
        ) as server,
    ):
        try:
            yield from _connected(server, password, home / "server.log")
        finally:
            server.kill()


def _connected(server: "subprocess.Popen[bytes]", password: str, log: Path) -> Iterator[None]:
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    port = server.stdout.readline().strip() if server.stdout else b""
    if not port.isdigit():
        raise RuntimeError(f"The Prefect server did not start. Its log is {log}.")
    url = f"http://127.0.0.1:{int(port)}/api"
    with temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}):
        try:
            yield
        finally:
            _drain()


def _drain() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=10)
    APILogWorker.drain_all(timeout=10)


def _with_loopback() -> str:
    """A proxy that the environment names cannot reach this machine's loopback."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    return exempt if exempt == "*" else ",".join(filter(None, [exempt, "127.0.0.1"]))


def _serve() -> None:
    exit_with_owner()
    import uvicorn
    from prefect.server.api.server import create_app

    listener = socket.create_server(("127.0.0.1", 0))

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                print(listener.getsockname()[1], flush=True)

    Server(uvicorn.Config(create_app(ephemeral=True), log_level="warning")).run([listener])


if __name__ == "__main__":
    _serve()
