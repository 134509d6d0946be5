"""Overview: what is served, how fresh it is, and what needs a person."""

from datetime import UTC, datetime

import altair as alt
import polars as pl
import streamlit as st

from ....components.data.times import describe_duration
from ....components.errors import ChronoRecError
from ....components.evaluation.report import MODEL
from ....components.kinds import KINDS, Kind
from ....components.monitoring.alarms import HealthCheck
from ....components.monitoring.drift import Drift
from ....flows.operations.health import LAST_RUN, PROMOTION, Health, assess
from ....flows.workspace.next_run import next_run
from ....registry.records import Note, Version
from ... import figures
from .. import charts, text
from ..progress import follow_run
from ..site import Site

_ENDINGS = {"run": "Finished", "run failed": "Failed", "data refused": "Stopped by a data check"}


def show(site: Site) -> None:
    if site.workspace.is_busy():
        follow_run(site, site.workspace.is_busy)
    health = assess(site.workspace)
    try:
        versions = {model: site.ledger.versions(model) for model in KINDS}
    except ChronoRecError:
        _show_attention(site, health)
        return
    if not any(versions.values()):
        _show_alarms(site, [alarm for alarm in health.alarms if alarm.name not in KINDS])
        site.say_nothing_yet("No model has been trained yet.")
        return
    cards, attention = st.columns(3), st.container()
    for model, column in zip(KINDS, cards, strict=False):
        with column:
            _show_champion(site, model)
    with cards[-1]:
        _show_runs(site, health.last_run)
    with attention:
        _show_attention(site, health)
    text.section(
        "Quality over time",
        "Each version was tested on its own newest days, so read it against its baselines.",
    )
    trained = [model for model in KINDS if versions[model]]
    for model, column in zip(trained, st.columns(len(trained), gap="large"), strict=True):
        with column:
            _chart_quality(site, model, versions[model])


def _show_champion(site: Site, model: Kind) -> None:
    name, champion = f"Champion {model}", site.ledger.champion(model)
    if champion is None:
        text.card(name, "None", [("Next", "Promote shows what the gate said")])
        return
    trial, through = champion.trial, datetime.fromisoformat(champion.trained_through)
    report = trial.report
    floor = figures.number(model, report.test[report.floor][report.primary].value)
    facts = [
        (_capitalized(report.primary), figures.interval(model, trial.primary)),
        (report.floor.capitalize(), floor),
        ("Newest event", site.when(through)),
        ("Age of the data", _age(through) + " (simulated)" * trial.simulated),
    ]
    text.card(name, f"Version {champion.number}, {trial.variant}", facts)


def _show_runs(site: Site, last: Note | None) -> None:
    facts = [("Last run", f"{site.when(last.at)}, {_age(last.at)} ago")] if last else []
    due = next_run(site.workspace)
    facts.append(("Next run", site.when(due) if due else "None, as no schedule is running"))
    tests = [test.name for test in site.ledger.experiments.running()]
    facts.append(("A/B tests", ", ".join(tests) or "None running"))
    text.card("Retraining", _ENDINGS[last.kind] if last else "No run is recorded", facts)


def _show_attention(site: Site, health: Health) -> None:
    text.section("Needs attention")
    _show_alarms(site, health.alarms)
    if health.passed:
        text.notice("good", "Nothing does.")
    if health.last_run and (drift := health.last_run.details.get("drift")):
        text.line(f"Drift at the last run: {Drift(**drift)}.", "quiet")


def _show_alarms(site: Site, alarms: list[HealthCheck]) -> None:
    for alarm in alarms:
        words, is_failure = alarm.detail, alarm.name in (LAST_RUN, PROMOTION)
        if is_failure and site.read_only:  # its cause may quote a user's id
            words = f"{words.partition(': ')[0]}. `chronorec doctor` has the cause"
        text.notice("bad" if is_failure or alarm.affects_serving else "warn", text.sentence(words))


def _chart_quality(site: Site, model: Kind, versions: list[Version]) -> None:
    rows, report = [], versions[-1].trial.report
    for version in versions:
        own = version.trial.report
        found = {name: row[own.primary] for name, row in own.test.items()}
        ours = found.pop(MODEL)
        best = max(found.values(), key=lambda one: own.gain(one.value))
        about = {"version": version.number, "through": site.when(version.trained_through)}
        rows.append(about | {"series": model} | ours.model_dump())
        rows.append(about | {"series": "best baseline", "value": best.value})
    series = alt.Scale(domain=[model, "best baseline"], range=[charts.BLUE, charts.GREY])
    base = alt.Chart(pl.DataFrame(rows)).encode(
        x=alt.X("version:O", title="Version", axis=alt.Axis(labelAngle=0, labelOverlap=True)),
        color=alt.Color("series:N", scale=series, legend=charts.ABOVE),
        tooltip=["version:O", "through:N", "series:N", alt.Tooltip("value:Q", format=".4f")],
    )
    title, form = figures.with_direction(report), charts.axis_format(model)
    value, low = (
        alt.Y(field, title=title).scale(zero=False, padding=10).axis(format=form)
        for field in ("value:Q", "low:Q")
    )
    lines = base.mark_line(point=True).encode(y=value)
    whiskers = base.mark_rule(opacity=0.5).encode(y=low, y2="high:Q")
    charts.draw(whiskers + lines, f"The {model}'s versions", 300)


def _capitalized(metric: str) -> str:
    return text.sentence(figures.heading(metric)).rstrip(".")


def _age(moment: datetime) -> str:
    return describe_duration(max(0, (datetime.now(UTC) - moment).total_seconds()))
