import pytest
from chronorec.app.terminal import training
from chronorec.flows import presets
from support import TINY_GENERATOR, TINY_RANKER, cli

import chronorec
from chronorec import ChronoRecError


def test_a_presets_variants_are_compared_and_promoted_only_on_request(workspace, monkeypatch):
    with pytest.raises(ChronoRecError, match="Choose from chronoid, chronoid-ablations, dte"):
        chronorec.run(workspace, preset="other")
    small = {"sasrec": presets.chronoid.VARIANTS["sasrec"] | TINY_GENERATOR}
    monkeypatch.setitem(
        presets.PRESETS, "chronoid", presets.Preset("generator", {"Table 1": ["sasrec"]}, small)
    )
    outcome = chronorec.run(workspace, preset="chronoid")
    assert outcome.ran == ["codebook@sasrec", "generator@sasrec", "evaluate_generator@sasrec"]
    assert outcome.registered == []
    assert "sasrec" in cli("compare", "-w", workspace).stdout
    outcome = chronorec.promote(workspace, "generator", "sasrec", force=True, reason="a trial")
    assert outcome.ran == ["refresh_generator@sasrec"]
    assert chronorec.recommend(workspace, [{}])[0]["model_version"] == 2


def test_the_dte_preset_shows_the_papers_tables_and_figures(workspace, monkeypatch, capsys):
    names = [presets.dte.BASELINE, presets.dte.PAPER]
    small = {name: presets.dte.VARIANTS[name] | TINY_RANKER for name in names}
    monkeypatch.setitem(presets.PRESETS, "dte", presets.Preset("ranker", {"Table 2": names}, small))
    monkeypatch.setattr(presets.dte, "ENCODINGS", names)
    training.run(workspace, preset="dte")
    shown = capsys.readouterr().out
    for words in ("Table 2", "Table 4", "Figure 3", "both rhythms", "Figure 4", "██", "halves"):
        assert words in shown
    standings = chronorec.compare(workspace)["ranker"]
    trials = {trial.variant: trial for trial in standings.variants}
    assert f"{trials['paper-dte'].primary.value:.4f}" in shown
    assert trials["bst-alibi"].report.size.added_parameters == 150 * 16
    assert trials["bst-alibi"].latency_ms > 0
    assert len(standings.versions) == 1
