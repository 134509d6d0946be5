"""Who may ask, and how much. A request passes here before anything parses it."""

import asyncio
from collections import Counter

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from ..listening import is_token, why_foreign

MAX_BODY_BYTES = 2 << 20
MAX_IN_FLIGHT = 64
_BODY_SECONDS = 10
_OPEN_PATHS = ("/health", "/ready", "/docs", "/openapi.json")
_TOO_LARGE = f"The body is larger than {MAX_BODY_BYTES >> 20} MiB."


def is_trusted(headers: Headers, token: str | None) -> bool:
    if token is None:
        return True
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and is_token(given.encode("latin-1"), token)


def refusal(status: int, message: str) -> JSONResponse:
    headers = {503: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    return JSONResponse({"error": message}, status, headers)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token, self.in_flight = app, token, Counter[str | None]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refused := self._refuse(scope)):
            await refused(scope, receive, send)
            return
        queue = _queue_of(scope)
        self.in_flight[queue] += 1
        try:
            await self.app(scope, receive, send)
        finally:
            self.in_flight[queue] -= 1

    def _refuse(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if why := why_foreign(headers, only_local=not self.token):
            return refusal(403, why)
        if scope["path"] not in _OPEN_PATHS and not is_trusted(headers, self.token):
            return refusal(401, "Send the token as `Authorization: Bearer TOKEN`.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return refusal(413, _TOO_LARGE)
        if (queue := _queue_of(scope)) and self.in_flight[queue] >= MAX_IN_FLIGHT:
            return refusal(503, "The server is overloaded. Try again shortly.")
        return None


def _queue_of(scope: Scope) -> str | None:
    """Events that wait for the ledger must not take the answers' places."""
    if scope.get("method") != "POST":
        return None
    return "events" if scope["path"] == "/events" else "answers"


async def read_body(request: Request) -> bytes:
    """A body may come in chunks of no stated length, or too slowly ever to give up its place."""
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise HTTPException(413, _TOO_LARGE)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {_BODY_SECONDS} s.") from None
    return bytes(body)
