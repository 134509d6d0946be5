"""A process that has imported torch once, and forks a copy of itself for each stage.

DVC's command for a stage then only asks it, and the stage starts seconds sooner.
"""

import os
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from ...components.runtime.garbage_collection import exempt_from_collection
from .lifetime import environment

ADDRESS = "CHRONOREC_STAGE_SERVER"
_LONGEST_ADDRESS = 100
_KILLED = 137
# Only libraries that can be forked. Polars and DuckDB start threads, which a copy would lack.
_PRELOADED = (
    "torch",
    "scipy.optimize",
    "sqlalchemy.orm",
    "filelock",
    "yaml",
    "chronorec.components.settings",
)


@contextmanager
def fork_server(root: Path, variables: Mapping[str, str]) -> Iterator[None]:
    with TemporaryDirectory() as private, socket.socket(socket.AF_UNIX) as listener:
        address = str(Path(private) / "stages")
        if len(os.fsencode(address)) > _LONGEST_ADDRESS:
            yield
            return
        listener.bind(address)
        listener.listen()
        command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
        variables = {**os.environ, **variables}
        with subprocess.Popen(command, stdin=listener.fileno(), cwd=root, env=variables) as server:
            listener.close()  # so that, if the server dies, nothing waits for it
            try:
                with environment(**{ADDRESS: address}):
                    yield
            finally:
                server.kill()


def ask_server(stage: str) -> int:
    """The stage's exit status. The stage ends if this process does."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[ADDRESS])
        server.sendall(f"{stage}\n".encode())
        return int(server.recv(1) or _KILLED)


class _Stage(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        from .stage_process import report_on

        def end_with_the_client() -> None:
            self.connection.recv(1)
            os._exit(1)

        stage = self.rfile.readline().decode().strip()
        threading.Thread(target=end_with_the_client, daemon=True).start()
        self.wfile.write(b"%d" % report_on(stage))


if __name__ == "__main__":
    # Windows has neither base class.
    class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        def service_actions(self) -> None:
            super().service_actions()
            if os.getppid() != int(sys.argv[1]):
                os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with exempt_from_collection():
        for module in _PRELOADED:
            import_module(module)
    server = _Server("", _Stage, bind_and_activate=False)
    server.socket = socket.socket(fileno=0)
    server.serve_forever(poll_interval=0.1)
