"""Experiments: starting, reading and stopping A/B tests."""

import streamlit as st

from ....components.evaluation.online import Comparison
from ....components.evaluation.report import Estimate
from ....flows.releases import experiments
from ....registry.records import Experiment
from ...online_notes import describe_skew, experiment_notes
from .. import text
from ..confirming import act, show_result
from ..site import Site, choose_model
from ..tables import Cell, Row, interval_columns, number_cell, show_table


def show(site: Site) -> None:
    model = choose_model()
    show_result()
    tests = [test for test in reversed(site.ledger.experiments.all()) if test.model == model]
    champion = site.ledger.champion_number(model)
    versions = {site.label(one, champion): one.number for one in site.ledger.versions(model)}
    if not (tests or versions):
        site.say_nothing_yet(f"There is no {model} to test yet.")
        return
    if tests:
        by_name = {test.name: test for test in tests}
        _show_test(site, by_name[st.selectbox("Test", by_name, width=340)])
    elif site.read_only:
        text.notice("info", f"No {model} has been tested.")
    if site.read_only or any(test.stopped_at is None for test in tests):
        return
    text.section("Start a test", "On the HTTP service. Users in neither share get the champion.")
    if len(versions) == 1:
        text.line("There is one version, so this would be an A/A test of your tracking.", "quiet")
    labels = list(reversed(versions))
    usual = next((place for place, one in enumerate(labels) if versions[one] == champion), 0)
    with st.form("start", width=820):
        name = st.text_input("Name", max_chars=60, placeholder="deeper-ranker")
        arms, shares = [], []
        for arm, place in (("Control", usual), ("Treatment", int(usual == 0 and len(labels) > 1))):
            left, right = st.columns([2, 1])
            arms.append(versions[left.selectbox(arm, labels, place)])
            shares.append(right.number_input(f"{arm}'s share of users, %", 1, 99, 20) / 100)
        if not st.form_submit_button("Start", type="primary"):
            return

    def start() -> str:
        experiments.start_experiment(
            site.workspace.root,
            name.strip(),
            model,
            arms[1],
            control=arms[0],
            shares=(shares[0], shares[1]),
        )
        return "The test has started. Servers follow within a second."

    act(site, start)


def _show_test(site: Site, test: Experiment) -> None:
    found = experiments.experiment_report(site.workspace.root, test.name)
    results, end = found.results, f"to {site.when(test.stopped_at)}" if test.stopped_at else "on"
    text.section(
        "Stopped" if test.stopped_at else "Running", f"From {site.when(test.started_at)} {end}."
    )
    rows: list[Row] = [
        {"Arm": arm, "Version": version, "Share": number_cell(share, ".0%"), "Users": users}
        | {"Impressions": results.impressions[arm]}
        for (arm, users), version, share in zip(
            results.users.items(), test.versions, test.shares, strict=True
        )
    ]
    left, right = st.columns([1, 2], gap="large")
    with left:
        show_table("Arms", rows, export=False)
    with right:
        if results.metrics:
            show_table("Results", [_result(name, one) for name, one in results.metrics.items()])
    if results.skewed:
        text.notice("bad", describe_skew(results))
    for words in experiment_notes(results, is_running=test.stopped_at is None):
        text.line(words, "quiet")
    if test.stopped_at is None and not site.read_only:
        st.button("Stop the test", on_click=_confirm_stop, args=(site, test.name))


def _result(metric: str, found: Comparison) -> Row:
    def cell(one: Estimate, sign: str = "") -> Cell:
        form = sign + (".2%" if metric == "CTR" else ",.2f")
        bounds = f"{one.low:{form}} to {one.high:{form}}" if sign else ""
        return Cell(format(one.value, form), "", bounds, interval_columns(one))

    is_good = (found.difference.value > 0) != metric.startswith("latency")
    verdict = Cell("better", "good") if is_good else Cell("worse", "bad")
    return {
        "Figure": metric,
        "Control": cell(found.control),
        "Treatment": cell(found.treatment),
        "Difference, with its 95% interval": cell(found.difference, "+"),
        "Lift": number_cell(found.lift, "+.1%"),
        "p": number_cell(found.p_value, ".3f"),
        "Treatment is": verdict if found.significant else Cell("cannot tell", "quiet"),
    }


@st.dialog("Stop the test")
def _confirm_stop(site: Site, name: str) -> None:
    text.line(f"Everyone will get the champion, and {name} cannot be started again.")

    def stop() -> str:
        experiments.stop_experiment(site.workspace.root, name)
        return "The test has stopped."

    if st.button("Confirm", type="primary"):
        act(site, stop)
