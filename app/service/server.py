"""`serve`: the process that listens."""

import logging

import torch
import uvicorn

from ...components.errors import ChronoRecError
from ...flows.serving.model_pool import ModelPool
from ...flows.workspace.folder import PathName, Workspace
from ..listening import TOKEN_VARIABLE, UVICORN, is_loopback, listen, read_token
from .api import create_app

_MAX_CONNECTIONS = 1000

log = logging.getLogger("chronorec")


def serve(workspace: PathName = ".", port: int = 8000, host: str = "127.0.0.1") -> None:
    """Runs until it is stopped. A port of 0 takes any that is free."""
    opened, token = Workspace.open(workspace), read_token()
    if not token and not is_loopback(host):
        raise ChronoRecError(
            f"Other machines could reach {host}, so it needs a token. Set {TOKEN_VARIABLE} to a "
            "secret, such as the output of `openssl rand -hex 16`."
        )
    listener, url = listen(host, port)
    # A request is too small to share out, and threads that wait for a busy core cost far more.
    torch.set_num_threads(1)
    pool = ModelPool(opened)
    with listener, pool.following():
        config = uvicorn.Config(
            create_app(pool, token),
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=10,
            ws="none",
            **UVICORN,
        )
        log.info("Listening on %s, with docs at /docs.", url)
        uvicorn.Server(config).run([listener])
