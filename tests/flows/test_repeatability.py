"""These run the stages afresh in new workspaces, so that no DVC cache can supply the result."""

import polars as pl
import pytest
from chronorec.components.data.simulate import START
from chronorec.components.runtime.files import digest_files
from chronorec.flows.execution.stage_process import run_stage
from chronorec.flows.workspace.folder import Workspace
from chronorec.flows.workspace.params import read_yaml
from support import edit_params, tiny_workspace

TRAINING = ("embed", "codebook@hybrid", "generator@hybrid", "ranker@dte")
LATER = (
    *("evaluate_generator@hybrid", "evaluate_ranker@dte"),
    *("refresh_generator@hybrid", "refresh_ranker@dte"),
)
VALIDATION_START, TEST_START = START + 15 * 86_400, START + 18 * 86_400


def outputs(root, stages):
    workspace = Workspace(root)
    for stage in ("plan", "ingest", "split", *stages):
        run_stage(workspace, stage)
    return {stage: digest_files(workspace.output(stage)) for stage in stages}


@pytest.mark.parametrize("catalogue", [True, False], ids=["text", "no catalogue"])
def test_the_test_window_cannot_change_the_codebook_or_the_evaluation_weights(tmp_path, catalogue):
    split = {"validation_start": VALIDATION_START, "test_start": TEST_START}
    original, changed = (tiny_workspace(tmp_path / name, split=split) for name in "ab")
    if not catalogue:
        bare = {"items": None, "text_cols": [], "attribute_cols": []}
        for root in (original, changed):
            edit_params(root, data=read_yaml(root / "params.yaml")["data"] | bare)
    events = pl.read_csv(changed / "simulated/events.csv")
    late = events.filter(pl.col("timestamp") >= TEST_START)
    rewritten = late.with_columns(
        item_id=pl.col("item_id").reverse(), clicked=1 - pl.col("clicked")
    )
    strangers = late.with_columns(
        pl.format("a{}", "user_id").alias("user_id"), item_id=pl.lit("a"), slot=pl.col("slot") + 7
    )
    early = events.filter(pl.col("timestamp") < TEST_START)
    pl.concat([strangers, early, rewritten]).write_csv(changed / "simulated/events.csv")

    before, after = (outputs(root, TRAINING + LATER) for root in (original, changed))
    assert {stage for stage in before if before[stage] == after[stage]} == set(TRAINING)


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(first_run, tmp_path):
    first = {
        stage: digest_files(Workspace(first_run.root).output(stage)) for stage in TRAINING + LATER
    }
    assert outputs(tiny_workspace(tmp_path / "same"), TRAINING + LATER) == first
    other = outputs(tiny_workspace(tmp_path / "other", seed=1), TRAINING)
    assert all(other[stage] != first[stage] for stage in TRAINING[1:])
