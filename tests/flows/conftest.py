import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from chronorec.flows.workspace.folder import Workspace
from filelock import FileLock
from processes import Server
from support import add_a_day, cli, edit_params, tiny_workspace

AWKWARD_NAME = "my shop's #1"


def watched_environment(log):
    """As a user has it: without the opt-outs that importing chronorec gave this process."""
    kept = ("PATH", "HOME", "LANG", "TMPDIR", "OMP_NUM_THREADS", "HF_HOME", "XDG_CACHE_HOME")
    watch = {"PYTHONPATH": str(Path(__file__).with_name("watch")), "WATCH_LOG": str(log)}
    return {n: v for n, v in os.environ.items() if n in kept or n.startswith("OPENBLAS_")} | watch


@pytest.fixture
def watch(tmp_path):
    return SimpleNamespace(
        log=tmp_path / "watch.log", env=watched_environment(tmp_path / "watch.log")
    )


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Runs a workspace once for all of pytest's workers, and gives each caller a copy.

    The original is moved away, so every test also shows that a copy stands on its own.
    """
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared

    def copy_of(name, prepare):
        kept = shared / f"kept-{name}"
        with FileLock(f"{kept}.lock"):
            if not kept.exists():
                folder = tmp_path_factory.mktemp(name)
                root = prepare(folder / AWKWARD_NAME)
                done = cli("run", "-w", root, env=watched_environment(folder / "watch.log"))
                (folder / "done.json").write_text(json.dumps([done.stdout, done.stderr]))
                folder.rename(kept)
        root = shutil.copytree(kept / AWKWARD_NAME, tmp_path_factory.mktemp(name) / AWKWARD_NAME)
        stdout, stderr = json.loads((kept / "done.json").read_text())
        done = SimpleNamespace(stdout=stdout, stderr=stderr)
        return SimpleNamespace(root=Workspace.open(root).root, done=done, log=kept / "watch.log")

    return copy_of


@pytest.fixture(scope="session")
def first_run(made_once, vectors):
    """A workspace after one `chronorec run`. `vectors` has downloaded the text model."""
    return made_once("first", tiny_workspace)


@pytest.fixture(scope="session")
def second_run(made_once, first_run):
    """A copy of it after another day and another run, whose champions are the versions 2."""
    return made_once("second", lambda root: add_a_day(shutil.copytree(first_run.root, root)))


@pytest.fixture
def baselines(made_once, vectors):
    """A workspace after one run with no network."""

    def prepare(folder):
        root = tiny_workspace(folder)
        pop, flat = {"algorithm": "popularity"}, {"algorithm": "base-rate"}
        edit_params(root, generators={"pop": pop}, rankers={"flat": flat})
        return root

    return made_once("baselines", prepare).root


@pytest.fixture
def workspace(first_run, tmp_path):
    """A copy, for a test to change."""
    return shutil.copytree(first_run.root, tmp_path / "copy")


@pytest.fixture
def older_workspace(second_run, tmp_path):
    return shutil.copytree(second_run.root, tmp_path / "copy")


@pytest.fixture
def serve(tmp_path):
    """Starts `chronorec serve` on a free port."""
    servers = []

    def start(root, **variables):
        servers.append(Server(root, tmp_path / f"server-{len(servers)}.log", variables))
        return servers[-1].wait_until_listening()

    yield start
    for server in servers:
        server.stop()
