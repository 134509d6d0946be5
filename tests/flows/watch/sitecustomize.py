"""Loaded into every Python process of a watched command. Logs its sockets, and keeps them local."""

import errno
import os
import re
import signal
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


def _fail_at(event, arguments):
    """FAIL_AT is `kill:PATTERN`, `tear:PATTERN` or `full:PATTERN`, for a file being written."""
    if event != "open" or not arguments[2] & (os.O_WRONLY | os.O_RDWR):
        return
    how, _, pattern = os.environ["FAIL_AT"].partition(":")
    if re.search(pattern, str(arguments[0])):
        _log("failing", arguments[0])
        if how == "full":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), arguments[0])
        if how == "tear":
            os.truncate(arguments[0], 700)
        os.killpg(0, signal.SIGKILL)


if "FAIL_AT" in os.environ:
    sys.addaudithook(_fail_at)
