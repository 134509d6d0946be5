"""`app`: the dashboard's process."""

import logging

import streamlit as st
import torch
import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.web.bootstrap import load_config_options

from ...flows.workspace.folder import PathName, Workspace
from ..listening import TOKEN_VARIABLE, UVICORN, is_loopback, listen, read_token, why_foreign
from .site import Site

_OPTIONS = {
    "client.toolbarMode": "viewer",
    "client.showErrorDetails": "none",
    # Streamlit's own CSV export would let a title be a formula.
    "client.disableDataExport": True,
    "logger.level": "error",
    "runner.postScriptGC": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": 1,
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": "#2563eb",
    "theme.dark.primaryColor": "#4f8ff7",
}
# No other site may frame the page and lure a click, and the page loads no image from one.
_POLICY = "frame-ancestors 'none'; img-src 'self' data: blob:"

log = logging.getLogger("chronorec")


def dashboard(
    workspace: PathName = ".", port: int = 8501, host: str = "127.0.0.1", *, read_only: bool = False
) -> None:
    """Runs until it is stopped. Beyond the loopback it asks for the token, or else is read-only."""
    opened, token, is_local = Workspace.open(workspace), read_token(), is_loopback(host)
    site = Site(opened, token, read_only=read_only or not (is_local or token))
    listener, url = listen(host, port)
    torch.set_num_threads(1)
    load_config_options(_OPTIONS)
    # Only now, or each cached function would log that Streamlit is not running yet.
    from .navigation import show_failure, show_site

    def main() -> None:
        show_site(site)

    app = _Guard(st.App(main, on_script_error=show_failure), only_local=is_local and not token)
    if site.read_only and not read_only:
        log.warning("Other machines can reach it, so it is read-only without %s.", TOKEN_VARIABLE)
    log.info("The dashboard is at %s. Stop it with Ctrl-C.", url)
    config = uvicorn.Config(app, timeout_graceful_shutdown=2, **UVICORN)
    with listener:
        uvicorn.Server(config).run([listener])


class _Guard:
    """Outside Streamlit, which would ask the internet for its own address on a foreign origin."""

    def __init__(self, app: ASGIApp, only_local: bool) -> None:
        self.app, self.only_local = app, only_local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", _POLICY)
            await send(message)

        app = self.app
        if scope["type"] != "lifespan":  # noqa: SIM102
            if why := why_foreign(Headers(scope=scope), only_local=self.only_local):
                app = PlainTextResponse(why, 403) if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, with_policy)
