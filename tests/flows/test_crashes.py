"""Runs that are cut short. The watch's hook kills them, or fails a write, at a chosen file."""

import signal
import subprocess

import pytest
from support import CHRONOREC, TINY_RANKER, add_a_day, aliases, cli, edit_params

import chronorec

STAGES = {"ingest", "split", "embed", "codebook@", "generator@", "ranker@", "evaluate_", "refresh_"}
HALF_REGISTERED, BEFORE_THE_LEDGER = r"mlartifacts/models/.*weights", r"version\.json"
BEFORE_THE_ALIASES = r"mlflow\.db\.lock"


@pytest.fixture
def cut_short(workspace, watch):
    def run(*arguments, at):
        command = [CHRONOREC, *map(str, arguments or ["run"]), "-w", workspace]
        options = {"capture_output": True, "text": True, "start_new_session": True, "timeout": 600}
        done = subprocess.run(command, env=watch.env | {"FAIL_AT": at}, **options)
        expected = 2 if at.startswith("full") else -signal.SIGKILL
        assert done.returncode == expected, at + done.stdout + done.stderr
        assert len(chronorec.recommend(workspace, [{"user_id": "u1"}])[0]["items"]) == 10
        assert chronorec.rank(workspace, [{"candidates": ["d1"]}])[0]["items"]
        return done

    return run


def test_each_run_goes_on_from_a_kill_in_a_stage_or_in_registration(workspace, cut_short, watch):
    add_a_day(workspace)
    # A stage's report is its last write, so its other files are there and DVC knows of none.
    spared = STAGES
    while spared:
        cut_short(at=rf"kill:reports/\.({'|'.join(spared)})")
        spared = {stage for stage in spared if f"reports/.{stage}" not in watch.log.read_text()}
    for place in (f"kill:{HALF_REGISTERED}", f"kill:{BEFORE_THE_LEDGER}"):
        cut_short(at=place)
        assert chronorec.compare(workspace)["generator"].aliases["champion"] == 1
    cut_short(at=f"kill:{BEFORE_THE_ALIASES}")
    assert chronorec.compare(workspace)["generator"].aliases["champion"] == 2

    outcome = chronorec.run(workspace)
    assert (outcome.ran, outcome.registered, outcome.decisions) == ([], [], [])
    for model in ("generator", "ranker"):
        assert aliases(workspace, model) == {"champion": 2, "previous": 1}
        assert len(chronorec.compare(workspace)[model].versions) == 2


def test_a_run_goes_on_from_failed_writes_and_torn_files(workspace, cut_short):
    edit_params(workspace, generators={}, rankers={"dte": TINY_RANKER}, seed=0)
    add_a_day(workspace)
    cut_short(at=r"tear:dvc\.lock$")
    (workspace / ".chronorec/prefect/prefect.db").write_bytes(b"torn" * 1000)
    for place in (r"ranker/dte/schema", BEFORE_THE_LEDGER):
        (message,) = cut_short(at=f"full:{place}").stderr.splitlines()
        assert "No space left on device" in message
    assert [note.kind for note in chronorec.notes(workspace)[-2:]] == ["run failed"] * 2
    assert [version.number for version in chronorec.run(workspace).registered] == [2]
    assert aliases(workspace, "ranker") == {"champion": 2, "previous": 1}


def test_promotions_at_once_leave_one_champion_in_both_stores(older_workspace, watch):
    workspace = older_workspace
    commands = [["rollback", "ranker"], ["rollback", "ranker"], ["promote", "ranker", "1"]]
    racing = [
        subprocess.Popen([CHRONOREC, *words, "-w", workspace], stdout=subprocess.DEVNULL)
        for words in commands
    ]
    assert 0 in [process.wait() for process in racing]
    swaps = [d for d in chronorec.history(workspace) if d.model == "ranker" and d.is_swap]
    assert [swap.previous for swap in swaps[1:]] == [swap.version for swap in swaps[:-1]]
    assert aliases(workspace, "ranker")["champion"] == swaps[-1].version

    dying = watch.env | {"FAIL_AT": f"kill:{BEFORE_THE_ALIASES}"}
    cli("rollback", "generator", "-w", workspace, env=dying, start_new_session=True, status=-9)
    with pytest.raises(AssertionError):
        aliases(workspace, "generator")
    assert chronorec.run(workspace).decisions == []
    assert aliases(workspace, "generator") == {"champion": 1}
