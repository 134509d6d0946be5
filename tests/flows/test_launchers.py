"""Training in several processes, which meet on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time

import psutil
import pytest
import torch
from chronorec.flows.execution.environment import stage_environment
from chronorec.flows.workspace.folder import Workspace
from safetensors.torch import load_file
from support import CHRONOREC, TINY_GENERATOR, TINY_RANKER, cli, edit_params

import chronorec

# Each process draws its own dropout, so only a training without any can match exactly.
STEADY = {"dropout": 0, "item_dropout": 0, "max_epochs": 1}
FEATURES = ["attributes", "clock", "labels", "overlap", "rates", "text"]
TORCHRUN = "torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
ACCELERATE = "accelerate launch --multi_gpu --num_processes 2 --main_process_port {port}"
TWO_MACHINES = """sh -c 'node="torchrun --nnodes 2 --master-addr 127.0.0.1 --master-port {port}"
$node --node-rank 1 "$@" & $node --node-rank 0 "$@" && wait $!' nodes"""
LARGE = "import chronorec.components.data.size as size; size.LARGE_CATALOGUE = 10"


def on_a_free_port(launcher):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return launcher.format(port=probe.getsockname()[1])


def stages(root, *names, **variables):
    """As `dvc repro` runs them."""
    env = os.environ | stage_environment(Workspace(root), 1) | {"GLOO_SOCKET_IFNAME": "lo"}
    env |= variables
    del env["CHRONOREC_OWNER_PID"]
    for name in ("plan", *names):
        command = [sys.executable, "-P", "-m", "chronorec.flows.stage", *name.split("@")]
        done = subprocess.run(
            command, cwd=root, env=env, capture_output=True, text=True, timeout=300
        )
        if done.returncode:
            return done.stderr
    return None


@pytest.mark.parametrize(
    ("stage", "launcher", "sparse"),
    [("generator@hybrid", ACCELERATE, False), ("ranker@dte", TWO_MACHINES, True)],
    ids=["accelerate", "torchrun as two machines"],
)
def test_two_processes_match_one(workspace, tmp_path, stage, launcher, sparse):
    (tmp_path / "sitecustomize.py").write_text(LARGE if sparse else "")
    edit_params(
        workspace,
        generators={"hybrid": TINY_GENERATOR | STEADY},
        rankers={"dte": TINY_RANKER | STEADY | {"features": FEATURES}},
    )
    opened, results = Workspace.open(workspace), []
    for compute in ({}, {"launcher": on_a_free_port(launcher)}):
        edit_params(workspace, compute=compute | {"mixed_precision": False})
        shutil.rmtree(opened.output(stage))
        assert stages(workspace, stage, PYTHONPATH=str(tmp_path)) is None
        weights = load_file(opened.output(stage) / "weights.safetensors")
        # The keys' bias cancels in the softmax. Its gradient is all rounding, which Adam enlarges.
        weights.pop("backbone.blocks.0.project.1.bias", None)
        results.append((weights, opened.report(stage)["curve"][0]))
    (alone, curve), (together, their_curve) = results
    assert their_curve == pytest.approx(curve, rel=1e-3)
    torch.testing.assert_close(together, alone, atol=2e-3, rtol=0)
    # They add up in another order, so identical weights would mean that one process did it all.
    assert not all(torch.equal(together[name], alone[name]) for name in alone)


def test_a_killed_run_leaves_no_worker_and_the_next_resumes(workspace):
    compute = {"launcher": on_a_free_port(TORCHRUN), "checkpoint_seconds": 0.1}
    ranker = TINY_RANKER | {"max_epochs": 6, "patience": 6}
    edit_params(workspace, generators={}, rankers={"dte": ranker}, compute=compute)
    opened, env = Workspace.open(workspace), os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    with subprocess.Popen([CHRONOREC, "run"], cwd=workspace, env=env) as run:
        while not opened.checkpoint_file("ranker@dte").exists():
            assert run.poll() is None
            time.sleep(0.02)
        started = psutil.Process(run.pid).children(recursive=True)
        commands = [child.as_dict(["cmdline"])["cmdline"] or () for child in started]
        run.kill()
    assert sum("chronorec.flows.execution.launching" in words for words in commands) >= 2
    alive = psutil.wait_procs(started, timeout=60)[1]
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    cli("run", "-w", workspace, env=env)
    assert opened.report("ranker@dte")["resumed"]
    assert opened.report("ranker@dte")["epochs"] == 6
    assert len(chronorec.compare(workspace)["ranker"].versions) == 2
    assert not list(opened.checkpoints.iterdir())


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        ({"launcher": "torchrn"}, "compute.launcher cannot be started"),
        ({"launcher": "torchrun --nproc-per-node many"}, "Unsupported nproc_per_node"),
        ({"launcher": "true"}, "true did not finish the training"),
        ({"launcher": "python", "device": "cuda"}, "torch finds no GPU"),
    ],
)
def test_a_launch_that_fails_says_why(workspace, compute, message):
    edit_params(workspace, compute=compute)
    assert message in stages(workspace, "ranker@dte", CUDA_VISIBLE_DEVICES="")
