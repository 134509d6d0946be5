"""Long-running commands, and the servers that tests set up for them."""

import json
import os
import re
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import psutil
from support import CHRONOREC


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Command:
    def __init__(self, arguments, log, variables):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [CHRONOREC, *map(str, arguments)],
                stdout=output,
                stderr=output,
                env=os.environ | variables,
            )

    def wait_for(self, pattern, seconds=120):
        def found():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return wait_until(found, seconds)

    def stop(self):
        self.process.kill()
        self.process.wait()


class Server(Command):
    def __init__(self, root, log, variables):
        super().__init__(["serve", "-w", root, "--port", 0], log, variables)

    def wait_until_listening(self):
        self.url = self.wait_for(r"Listening on (http://127\.0\.0\.1:\d+)")[1]
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        return self

    def post(self, path, body, status=200, **options):
        response = self.client.post(path, json=body, **options)
        assert response.status_code == status, response.text
        return response.json()

    def version(self, model):
        return self.client.get("/health").json()["models"].get(model, {}).get("version")


class Dashboard(Command):
    def __init__(self, root, log, *options, **variables):
        super().__init__(["app", "-w", root, "--port", 0, *options], log, variables)

    def wait_until_listening(self):
        port = self.wait_for(r"dashboard is at http://[\d.]+:(\d+)")[1]
        self.url = f"http://127.0.0.1:{port}"
        return self


@contextmanager
def webhook():
    """Its URL, and the list that it adds each message to."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", messages
        server.shutdown()
