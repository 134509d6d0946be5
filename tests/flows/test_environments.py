"""Runs under a service account, beside other people's changes to MLflow, and on other systems."""

import os
import subprocess
import sys

from chronorec.flows.execution.environment import stage_environment
from chronorec.flows.workspace.folder import Workspace
from chronorec.registry.mlflow_store import MlflowStore
from processes import webhook
from support import REPOSITORY, add_a_day, cli, edit_params

import chronorec


def test_a_service_accounts_run_goes_on_after_deletions_in_mlflow(older_workspace):
    root = add_a_day(older_workspace)
    edit_params(root, generators={})
    store = MlflowStore(root)
    store.client.delete_model_version("generator", "1")
    store.client.delete_registered_model("ranker")
    store.client.delete_experiment(store.experiment_id)
    done = cli("run", "-w", root, env=os.environ | {"SHELL": "/usr/sbin/nologin", "PATH": "/bin"})
    assert "Ranker version 3 is the champion" in done.stdout
    held = {
        name: store.client.get_registered_model(name).aliases for name in ("generator", "ranker")
    }
    assert held == {"generator": {"champion": 2}, "ranker": {"champion": 3}}
    assert chronorec.rollback(root, "ranker").version == 2
    assert chronorec.gc(root, keep=0).versions["ranker"] == [3]


def test_stages_get_this_python_whatever_it_is_called(tmp_path, monkeypatch):
    workspace = Workspace(tmp_path)
    workspace.private.mkdir()
    (other := tmp_path / "python3.11").write_text('#!/bin/sh\necho this one "$@"\n')
    other.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(other))
    variables = stage_environment(workspace, 1)
    printed = subprocess.check_output([variables["SHELL"], "-c", "python -P"], env=variables)
    assert printed == b"this one -P\n"


def test_a_bad_prefect_url_is_one_message(workspace):
    edit_params(workspace, seed=1)
    with webhook() as (url, _):  # it answers, but is no Prefect server
        for bad in (url, "127.0.0.1"):
            done = cli("run", "-w", workspace, env=os.environ | {"PREFECT_API_URL": bad}, status=2)
            (message,) = done.stderr.splitlines()
            assert "PREFECT_API_URL" in message


def test_the_flows_import_without_what_windows_lacks():
    files = [
        *(REPOSITORY / "flows").rglob("[a-z]*.py"),
        *(REPOSITORY / "registry").glob("[a-z]*.py"),
    ]
    modules = [".".join(file.relative_to(REPOSITORY).with_suffix("").parts) for file in files]
    code = (
        "import chronorec, dvc.repo, mlflow, prefect.flows, os, signal, socket, socketserver\n"
        "del signal.SIGKILL, socket.AF_UNIX, os.fork, os.killpg\n"
        "del socketserver.ForkingMixIn, socketserver.UnixStreamServer\n"
    ) + "\n".join(f"import chronorec.{module}" for module in modules)
    subprocess.run([sys.executable, "-P", "-c", code], check=True)
