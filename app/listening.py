"""What the service and the dashboard share: their socket, their token, and who may reach them."""

import hmac
import ipaddress
import os
import socket
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from ..components.errors import ChronoRecError

TOKEN_VARIABLE = "CHRONOREC_TOKEN"
# Left to choose, Uvicorn takes httptools where it is installed, which bounds no header's size.
UVICORN: dict[str, Any] = {"http": "h11", "log_level": "warning", "access_log": False}
_MIN_TOKEN = 16


def read_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if 0 < len(token) < _MIN_TOKEN:
        raise ChronoRecError(f"{TOKEN_VARIABLE} needs at least {_MIN_TOKEN} characters.")
    return token or None


def is_token(given: bytes, token: str) -> bool:
    return hmac.compare_digest(given, token.encode())


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket and its URL. A port of 0 takes any that is free."""
    is_v6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET
        )
    except OSError as error:
        raise ChronoRecError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}"


def why_foreign(headers: Headers, *, only_local: bool) -> str | None:
    """The reason to refuse a request that another site's page may have sent."""
    host, origin = headers.get("host", ""), headers.get("origin")
    # A page can point a name of its own at 127.0.0.1, and would then be of the same origin.
    if only_local and not is_loopback(_host_name(host)):
        return "Without a token, this server answers only as localhost."
    if origin is not None and origin.partition("://")[2] != host:
        return "A web page on another origin may not use this server."
    return None


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
