"""Loaded into every Python process of a watched command. Logs its sockets, and keeps them local."""

import os
import sys


def _log(*words):
    with open(os.environ["WATCH_LOG"], "a") as log:  # noqa: PTH123
        print(os.getpid(), *words, file=log)


def _audit(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else "localhost"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
    else:
        return
    _log(event, host)
    if host not in ("127.0.0.1", "::1", "localhost"):
        raise PermissionError(f"{event} beyond the loopback")


_log("start", "localhost")
sys.addaudithook(_audit)
