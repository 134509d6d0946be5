"""Compare: which variant to serve."""

from collections.abc import Sequence

import altair as alt
import streamlit as st

from ....components.evaluation.report import MODEL
from ....components.kinds import Kind
from ....components.roles import ROLES
from ....flows.releases.leaderboard import differing_settings, leaderboard, with_settings_of
from ....registry.records import Trial
from ... import figures
from .. import charts, papers, text, variant_charts
from ..pairs import Pairs
from ..site import Site, choose_model
from ..tables import Cell, Row, estimate_cell, number_cell, show_table

_PICKED = 3


def show(site: Site) -> None:
    with st.container(horizontal=True, gap="large"):
        model = choose_model()
        runs = site.ledger.test_windows(model)
        chosen = st.selectbox(
            "Run",
            list(runs),
            format_func=lambda one: f"{site.when(runs[one])} (test data {one[:6]})",
            key=f"run {model}",
            width=340,
            help="Each run is tested on its own newest events, so runs are never ranked together.",
        )
    if chosen is None:
        site.say_nothing_yet(f"No {model} has been evaluated yet.")
        return
    trials, champion = leaderboard(site.ledger, model, chosen), site.ledger.champion(model)
    yardstick = champion and with_settings_of(champion.trial, trials)
    pairs, report = Pairs(site, trials, yardstick or trials[0]), trials[0].report
    _advise(pairs, is_champion=bool(yardstick))
    text.section(
        "Leaderboard",
        f"{report.targets['all']:,} {'simulated ' * trials[0].simulated}test events of "
        f"{report.users:,} users, with 95% intervals. The order is that on validation.",
    )
    show_table("Leaderboard", _leaderboard(model, pairs, bool(yardstick)))
    for note in report.notes:
        text.notice("info", note)
    left, right = st.columns(2, gap="large")
    with left:
        text.section("Beside the baselines")
        _chart_leaderboard(model, trials)
    with right:
        text.section("Quality against latency")
        variant_charts.quality_against_latency(trials)
    _show_picked(site, trials, pairs.reference)
    papers.VIEWS[model](site, trials)


def _advise(pairs: Pairs, is_champion: bool) -> None:
    """The choice is made on validation, and the test only confirms it."""
    best, reference = pairs.trials[0], pairs.reference
    lead = f"{best.variant} is the best on validation"
    if not is_champion:
        text.notice("info", f"{lead}. No variant of this run has a champion's settings.")
    elif best.settings == reference.settings:
        only = len(pairs.trials) == 1
        hint = "To compare others, add them to params.yaml, or run a preset."
        words = f"{best.variant} is the only variant. {hint}" if only else f"{lead}."
        text.notice("good", f"Keep the champion: {words}")
    elif (verdict := pairs.verdict(best)) == "better":
        beats = f"beats the champion's settings by {pairs.gain(best)}"
        text.notice("good", f"Promote {best.variant}: it is the best on validation, and {beats}.")
    else:
        how = "it is worse than" if verdict == "worse" else "it cannot be told from"
        words = f"{lead}, but on test {how} the champion's settings."
        text.notice("info", f"Keep the champion: {words}")


def _leaderboard(model: Kind, pairs: Pairs, is_champion: bool) -> list[Row]:
    report = pairs.reference.report
    metrics = [report.primary, *(m for m in ROLES[model].figures.shown if m in report.test[MODEL])]
    against = "Against the champion" if is_champion else "Against the first"
    rows: list[Row] = []
    for trial in pairs.trials:
        is_reference, found = trial is pairs.reference, trial.report.test[MODEL]
        role = "champion" * (is_reference and is_champion)
        validation = trial.report.validation
        rows.append(
            {"Variant": Cell(trial.variant, "strong", role, {"": trial.variant})}
            | {against: None if is_reference else pairs.verdict_cell(trial)}
            | {figures.heading(m): estimate_cell(model, found.get(m)) for m in metrics}
            | {"Validation": Cell(figures.number(model, validation), exported={"": validation})}
            | {"Latency, ms": number_cell(trial.latency_ms, ".1f")}
        )
    for name, found in report.test.items():
        if name != MODEL:
            cells = {
                figures.heading(m): estimate_cell(model, found.get(m), "quiet") for m in metrics
            }
            rows.append({"Variant": Cell(name, "quiet", "baseline")} | cells)
    return rows


def _chart_leaderboard(model: Kind, trials: Sequence[Trial]) -> None:
    report = trials[0].report
    rows = [{"name": t.variant, "kind": "variant"} | t.primary.model_dump() for t in trials] + [
        {"name": f"({name})", "kind": "baseline"} | row[report.primary].model_dump()
        for name, row in report.test.items()
        if name != MODEL
    ]
    scale = alt.Scale(domain=["variant", "baseline"], range=[charts.BLUE, charts.GREY])
    colour = alt.Color("kind:N", scale=scale, legend=charts.ABOVE)
    title, form = figures.with_direction(report), charts.axis_format(model)
    charts.intervals(rows, title, form, colour, bars=False)


def _show_picked(site: Site, trials: Sequence[Trial], usual: Trial) -> None:
    by_name, key = {trial.variant: trial for trial in trials}, usual.test_hash + usual.model
    picked = [usual]
    if len(trials) > 1:
        text.section(
            "Side by side", "Paired on the same users, which is sharper than two intervals."
        )
        left, right = st.columns([3, 1])
        usual_others = [name for name in by_name if name != usual.variant][:_PICKED]
        names = left.multiselect("Variants", by_name, usual_others, key=f"variants {key}")
        place = list(by_name).index(usual.variant)
        reference = by_name[right.selectbox("Against", by_name, place, key=f"against {key}")]
        picked = [reference, *(by_name[name] for name in names if name != reference.variant)]
    if len(picked) > 1:
        left, right = st.columns(2, gap="large")
        with left:
            Pairs(site, picked, picked[0]).show_table()
        with right:
            _show_settings(picked)
    variant_charts.slices(picked)
    variant_charts.learning_curves(picked)


def _show_settings(trials: Sequence[Trial]) -> None:
    rows: list[Row] = [
        {"Setting that differs": name}
        | {trial.variant: _spelled(value) for trial, value in zip(trials, values, strict=True)}
        for name, values in differing_settings(trials).items()
    ]
    if rows:
        show_table("Settings", rows)
    else:
        text.line("Their settings are the same.", "quiet")


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "none" if value is None else str(value)
