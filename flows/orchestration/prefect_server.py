"""A private Prefect server for the length of one run or schedule."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ...components.errors import TransientError
from ...components.runtime.garbage_collection import exempt_from_collection
from ..execution.lifetime import OWNER, environment, exit_with_owner


@contextmanager
def prefect_api(home: Path, scheduling: bool = False) -> Iterator[None]:
    """Point Prefect at the server in PREFECT_API_URL, or else at one that keeps its data in `home`.

    Prefect's own temporary server has no password, and is orphaned when its parent is killed.
    Inside a user's own flow, nothing is changed.
    """
    quiet = {"PREFECT_LOGGING_LEVEL": os.environ.get("PREFECT_LOGGING_LEVEL", "CRITICAL")}
    with ExitStack() as stack:
        if not _inside_a_flow():
            stack.enter_context(environment(**quiet))
            if os.environ.get("PREFECT_API_URL"):
                _require_reachable()
            else:
                stack.enter_context(_private_server(home, scheduling))
        yield


def _require_reachable() -> None:
    import httpx

    try:
        from prefect import get_client  # which already reads the URL

        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except Exception as error:  # whatever is at that address may answer anything
        cause = type(error).__name__  # its message holds the URL, and so perhaps a password
        if isinstance(error, httpx.HTTPStatusError):
            cause = f"status {error.response.status_code}"
        raise TransientError(
            f"The Prefect server in PREFECT_API_URL cannot be used ({cause}). Check the URL, which "
            "ends in /api, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY. Without "
            "PREFECT_API_URL, a run starts its own server."
        ) from None


def _inside_a_flow() -> bool:
    context = sys.modules.get("prefect.context")
    return bool(context and (context.FlowRunContext.get() or context.TaskRunContext.get()))


@contextmanager
def _private_server(home: Path, scheduling: bool) -> Iterator[None]:
    password = f"chronorec:{secrets.token_urlsafe()}"
    with environment(PREFECT_HOME=str(home), no_proxy=_with_loopback()):
        for is_last_try in (False, True):
            with _started(home, password, scheduling) as server:
                # Imported here, while the server is starting.
                from prefect import settings

                port = server.stdout.readline().strip() if server.stdout else b""
                if port.isdigit():
                    url = f"http://127.0.0.1:{int(port)}/api"
                    access: dict[Any, str] = {
                        settings.PREFECT_API_URL: url,
                        settings.PREFECT_API_AUTH_STRING: password,
                    }
                    with settings.temporary_settings(access):
                        try:
                            yield
                        finally:
                            _drain()
                    return
            if not is_last_try:
                # A crash can break its database, which holds nothing that the workspace needs.
                shutil.rmtree(home)
    raise TransientError(f"The Prefect server did not start. Its log is {home / 'server.log'}.")


@contextmanager
def _started(home: Path, password: str, scheduling: bool) -> Iterator["subprocess.Popen[bytes]"]:
    home.mkdir(exist_ok=True)
    variables = {
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
        "PREFECT_SERVER_UI_ENABLED": "false",
        OWNER: str(os.getpid()),
    }
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *["--scheduling"] * scheduling],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            # Ctrl-C should reach only the flow, which still has to report that it stopped.
            start_new_session=True,
        ) as server,
    ):
        try:
            yield server
        finally:
            server.kill()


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
    with exempt_from_collection():
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral="--scheduling" not in sys.argv)
    listener = socket.create_server(("127.0.0.1", 0))

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                print(listener.getsockname()[1], flush=True)

    Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    _serve()
