"""`serve`: the process that listens."""

import logging
import os
import socket

import torch
import uvicorn

from ...components.errors import ChronoRecError
from ...flows.fleet import Fleet
from ...flows.workspace import PathName, Workspace
from .api import create_app
from .guard import is_loopback

TOKEN_VARIABLE = "CHRONOREC_TOKEN"
_MIN_TOKEN = 16
_MAX_CONNECTIONS = 1000

log = logging.getLogger("chronorec")


def serve(workspace: PathName = ".", port: int = 8000, host: str = "127.0.0.1") -> None:
    """Runs until it is stopped. A port of 0 takes any that is free."""
    opened, token = Workspace.open(workspace), os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if not token and not is_loopback(host):
        raise ChronoRecError(
            f"Other machines could reach {host}, so it needs a token. Set {TOKEN_VARIABLE} to a "
            "secret, such as the output of `openssl rand -hex 16`."
        )
    if token and len(token) < _MIN_TOKEN:
        raise ChronoRecError(f"{TOKEN_VARIABLE} needs at least {_MIN_TOKEN} characters.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ChronoRecError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A request is too small to share out, and threads that wait for a busy core cost far more.
    torch.set_num_threads(1)
    fleet = Fleet(opened)
    with listener, fleet.following():
        config = uvicorn.Config(
            create_app(fleet, token),
            log_level="warning",
            access_log=False,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=10,
            ws="none",
        )
        name = f"[{host}]" if ":" in host else host
        log.info("Listening on http://%s:%d, with docs at /docs.", name, listener.getsockname()[1])
        uvicorn.Server(config).run([listener])
