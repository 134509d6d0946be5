import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import cli, tiny_workspace


def watched_environment(log):
    """As a user has it: without the opt-outs that importing chronorec gave this process."""
    kept = ("PATH", "HOME", "LANG", "TMPDIR", "OMP_NUM_THREADS", "HF_HOME", "XDG_CACHE_HOME")
    watch = {"PYTHONPATH": str(Path(__file__).with_name("watch")), "WATCH_LOG": str(log)}
    return {name: os.environ[name] for name in kept if name in os.environ} | watch


@pytest.fixture
def watch(tmp_path):
    return SimpleNamespace(
        log=tmp_path / "watch.log", env=watched_environment(tmp_path / "watch.log")
    )


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, vectors):
    """A workspace after one `chronorec run`. `vectors` has downloaded the text model."""
    folder = tmp_path_factory.mktemp("first")
    root, log = tiny_workspace(folder / "my shop's #1"), folder / "watch.log"
    done = cli("run", "-w", root, env=watched_environment(log))
    return SimpleNamespace(root=root, done=done, log=log)


@pytest.fixture
def workspace(first_run, tmp_path):
    """A copy of it, for a test to change."""
    return shutil.copytree(first_run.root, tmp_path / "copy")
