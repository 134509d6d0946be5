import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import psutil
import pytest
from chronorec.components.runtime.files import digest_files
from chronorec.flows.workspace.folder import Workspace
from processes import is_gone, wait_until
from support import CHRONOREC, TINY_RANKER, add_a_day, aliases, cli, edit_params, next_day

import chronorec

WEAK_RANKER = TINY_RANKER | {"max_epochs": 1, "learning_rate": 1e-4}


def add_a_day_with_a_new_dish(root):
    dish = pl.when(pl.col("slot") == 1).then(pl.lit("new")).otherwise("item_id")
    add_a_day(root, next_day(root).with_columns(item_id=dish))
    with (root / "simulated/items.csv").open("a") as menu:
        menu.write("new,Lemon tart,Harbour Desserts,desserts,4.5\n")


def test_a_run_with_nothing_changed_does_nothing(workspace):
    stores = [workspace / name for name in ("ledger.db", "dvc.lock", "mlartifacts")]
    before = digest_files(*stores)
    assert "Nothing has changed" in cli("run", "-w", workspace).stdout
    assert digest_files(*stores) == before


def test_the_same_events_in_another_order_train_and_register_nothing(workspace):
    events = workspace / "simulated/events.csv"
    pl.read_csv(events).reverse().write_csv(events)
    outcome = chronorec.run(workspace)
    assert (outcome.ran, outcome.registered, outcome.decisions) == (["ingest"], [], [])


def test_a_changed_setting_then_new_events_then_promotion_by_hand(workspace):
    edit_params(workspace, rankers={"dte": WEAK_RANKER})
    outcome = chronorec.run(workspace)
    assert outcome.ran == ["ranker@dte", "evaluate_ranker@dte", "refresh_ranker@dte"]
    assert [(d.version, d.outcome) for d in outcome.decisions] == [(2, "refused")]
    assert aliases(workspace, "ranker") == {"champion": 1, "challenger": 2}
    assert aliases(workspace, "generator") == {"champion": 1}

    # The weak settings lose again, so the champion's go forward on the new data.
    add_a_day_with_a_new_dish(workspace)
    outcome = chronorec.run(workspace)
    assert {"generator@hybrid", "ranker@dte", "ranker@incumbent"} < set(outcome.ran)
    assert Workspace(workspace).report("embed")["new_texts"] == 1
    assert aliases(workspace, "generator") == {"champion": 2, "previous": 1}
    assert aliases(workspace, "ranker") == {"champion": 4, "previous": 1, "challenger": 3}
    first, *_, fourth = chronorec.compare(workspace)["ranker"].versions
    assert fourth.trial.settings == first.trial.settings
    assert fourth.trained_through > first.trained_through
    (answer,) = chronorec.recommend(workspace, [{"k": 5}])
    assert "new" in [item["item_id"] for item in answer["items"]]

    assert "was refused" in cli("promote", "ranker", "dte", "-w", workspace, status=1).stdout
    reason = "[bold]a trial[/bold]"
    cli("promote", "ranker", 3, "-w", workspace, "--force", "--reason", reason)
    assert aliases(workspace, "ranker") == {"champion": 3, "previous": 4, "challenger": 2}
    assert reason in cli("history", "-w", workspace).stdout
    assert chronorec.promote(workspace, "generator", 1).decisions[0].outcome == "promoted"

    # A run with no new data leaves those choices alone.
    assert chronorec.run(workspace).decisions == []
    assert chronorec.recommend(workspace, [{}])[0]["model_version"] == 1


def test_putting_back_the_earlier_data_puts_back_its_version(workspace):
    edit_params(workspace, generators={})
    files = {file: file.read_bytes() for file in (workspace / "simulated").iterdir()}
    add_a_day_with_a_new_dish(workspace)
    chronorec.run(workspace)
    for file, content in files.items():
        file.write_bytes(content)
    assert chronorec.run(workspace).registered == []
    assert aliases(workspace, "ranker") == {"champion": 1, "previous": 2}


def test_the_best_variant_on_validation_takes_over_from_a_weak_champion(workspace):
    edit_params(workspace, generators={}, rankers={"weak": WEAK_RANKER, "dte": TINY_RANKER})
    chronorec.promote(workspace, "ranker", "weak", force=True, reason="a bad idea")
    edit_params(workspace, rankers={"weak": WEAK_RANKER, "wide": TINY_RANKER | {"width": 24}})
    outcome = chronorec.run(workspace)
    assert outcome.ran == ["ranker@wide", "evaluate_ranker@wide", "refresh_ranker@wide"]
    assert "are better than the champion's" in outcome.decisions[0].reason
    assert aliases(workspace, "ranker") == {"champion": 3, "previous": 2}


def test_a_mistake_found_in_a_stage_is_one_message(workspace):
    with (workspace / "simulated/events.csv").open("a") as log:
        log.write("u1,d1,yesterday,1,1\n")
    done = cli("run", "-w", workspace, status=2)
    assert len(done.stderr.splitlines()) == 1
    assert "column 'timestamp': 'yesterday'" in done.stderr
    assert chronorec.recommend(workspace, [{"user_id": "u1"}])[0]["model_version"] == 1


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_a_killed_run_leaves_no_process_and_blocks_no_later_run(workspace, ending):
    edit_params(workspace, rankers={"dte": TINY_RANKER | {"max_epochs": 9999, "patience": 9999}})
    activity = Workspace(workspace).activity
    with subprocess.Popen([CHRONOREC, "run", "-w", workspace], stdout=subprocess.DEVNULL) as run:
        try:
            wait_until(lambda: "epoch" in str(activity.running().get("ranker@dte")), 240)
            assert "Another run" in cli("run", "-w", workspace, status=2).stderr
            children = psutil.Process(run.pid).children(recursive=True)
            assert len(children) >= 2
        finally:
            run.send_signal(ending)
    wait_until(lambda: all(map(is_gone, children)), 30)
    assert chronorec.rank(workspace, [{"candidates": ["d1"]}])[0]["model_version"] == 1
    if ending == signal.SIGKILL:
        edit_params(workspace, rankers={"dte": TINY_RANKER})
        outcome = chronorec.run(workspace)
        assert (outcome.ran, outcome.registered) == ([], [])


def test_dvc_repro_works_alone(workspace):
    edit_params(workspace, rankers={"dte": WEAK_RANKER})
    folder = Path(sys.executable).parent
    variables = {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "DVC_SITE_CACHE_DIR": str(workspace / "s"),
    }
    output = subprocess.check_output(
        [folder / "dvc", "repro"], cwd=workspace, env=os.environ | variables, text=True
    )
    ran = {line.split("'")[1] for line in output.splitlines() if line.startswith("Running stage")}
    assert ran == {"plan", "ranker@dte", "evaluate_ranker@dte", "refresh_ranker@dte"}
    assert Workspace(workspace).report("ranker@dte")["epochs"] == 1
