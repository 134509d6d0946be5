"""Time: the log's rhythm and bursts, and what the rankers made of time."""

import altair as alt
import polars as pl
import streamlit as st

from ....components.data.catalog import ATTRIBUTE
from ....components.data.dataset import Dataset
from ....components.evaluation.report import TimeUse
from ....components.insight.rhythm import Rhythm, largest_bursts, rhythm_of
from ....flows.serving.browsing import log_of
from ....registry.records import Trial
from .. import charts, text
from ..site import Site
from ..tables import Row, number_cell, show_table

_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
_HOUR = alt.X(
    "hour:O",
    title="Hour of the day",
    scale=alt.Scale(domain=list(range(24))),
    axis=alt.Axis(labelAngle=0, labelOverlap=True),
)


def show(site: Site) -> None:
    versions = site.ledger.versions("ranker") or site.ledger.versions("generator")
    if not versions:
        site.say_nothing_yet("No log has been read yet.")
        return
    log, key = log_of(site.workspace, versions[-1]), versions[-1].fingerprint
    kind = "impressions" if log.info.labelled else "events"
    through = site.when(versions[-1].trained_through)
    text.section("Rhythm", f"{len(log.table):,} {kind}, through {through}.")
    _show_rhythm(_rhythm(key, len(log.table), log), log.info.labelled)
    text.section("Bursts", "The hours with the most events beyond that hour's mean of 30 days.")
    _show_bursts(key, log)
    trials = sorted(site.ledger.latest_trials("ranker"), key=Trial.rank)
    uses = {trial.variant: use for trial in trials if (use := trial.report.time_use)}
    if not uses:
        text.section("What the rankers learned", "This appears once a ranker has been evaluated.")
        return
    text.section(
        "What the rankers learned", "Means over the test users with the longest histories."
    )
    _show_mixtures(uses)
    text.section("Attention", "Among one test user's newest events.")
    _show_attention(uses)


@st.cache_data(max_entries=4, show_spinner=False)
def _rhythm(key: str, n_events: int, _log: Dataset) -> Rhythm:
    return rhythm_of(_log)


@st.cache_data(max_entries=16, show_spinner=False)
def _bursts(key: str, n_events: int, attribute: str | None, _log: Dataset) -> pl.DataFrame:
    return largest_bursts(_log, attribute)


def _show_rhythm(rhythm: Rhythm, labelled: bool) -> None:
    week = rhythm.week.with_columns(pl.col("weekday").replace_strict(dict(enumerate(_WEEKDAYS))))
    if len(rhythm.hours) > 1:
        _show_hours(rhythm, week, labelled)
    else:
        title = "Weekday. The log has no times of day"
        weekday = alt.X("weekday:N", title=title, sort=_WEEKDAYS, axis=alt.Axis(labelAngle=0))
        bars = alt.Chart(week).mark_bar(color=charts.BLUE)
        charts.draw(bars.encode(weekday, alt.Y("events:Q", title="Events")), title, 220)
    _show_days(rhythm)


def _show_hours(rhythm: Rhythm, week: pl.DataFrame, labelled: bool) -> None:
    left, right = st.columns(2, gap="large")
    heat = alt.Chart(week).mark_rect()
    heat = heat.encode(
        x=_HOUR,
        y=alt.Y("weekday:N", title=None, scale=alt.Scale(domain=_WEEKDAYS)),
        color=alt.Color("events:Q", title="Events", scale=charts.shades()),
        tooltip=["weekday:N", "hour:O", "events:Q"],
    )
    with left:
        charts.draw(heat, "Events by weekday and hour", 250)
    hours = alt.Chart(rhythm.hours).encode(x=_HOUR)
    if labelled:
        rate = alt.Y("click_rate:Q", title="Click rate", axis=alt.Axis(format=".0%"))
        by_hour = hours.mark_line(point=True, color=charts.BLUE).encode(y=rate)
    else:
        by_hour = hours.mark_bar(color=charts.BLUE).encode(y=alt.Y("events:Q", title="Events"))
    with right:
        charts.draw(by_hour, "The log by hour of the day", 250)


def _show_days(rhythm: Rhythm) -> None:
    days = alt.Chart(rhythm.days).mark_area(color=charts.BLUE, opacity=0.6, interpolate="step")
    days = days.encode(
        x=alt.X(
            "date:T",
            title=None,
            scale=alt.Scale(type="utc"),
            axis=alt.Axis(format="%Y-%m-%d", tickCount=8),
        ),
        y=alt.Y("events:Q", title="Events a day"),
    )
    charts.draw(days, "Events a day", 170)


def _show_bursts(key: str, log: Dataset) -> None:
    names = [c.removeprefix(ATTRIBUTE) for c in log.items.columns if c.startswith(ATTRIBUTE)]
    attribute = st.selectbox(
        "Count by", [None, *names], format_func=lambda name: name or "item", width=260
    )
    bursts = _bursts(key, len(log.table), attribute, log)
    rows: list[Row] = [
        {"Hour": f"{hour:%Y-%m-%d %H:%M}", attribute or "Item": name}
        | ({"Title": title} if title else {})
        | {"Events": events, "Usual": number_cell(usual, ".1f"), "Burst": number_cell(burst, ".2f")}
        for name, title, hour, events, usual, burst in bursts.iter_rows()
    ]
    if rows:
        show_table("Bursts", rows)
    else:
        text.line("No hour had clearly more events than usual.", "quiet")


def _show_mixtures(uses: dict[str, TimeUse]) -> None:
    mixed = {name: use for name, use in uses.items() if use.mixture}
    if not mixed:
        text.line("No variant has DTE's mixture of time signals.", "quiet")
        return
    left, right = st.columns(2, gap="large")
    shares = [
        {"variant": name, "signal": signal, "weight": weight, "place": place}
        for name, use in mixed.items()
        for place, (signal, weight) in enumerate((use.mixture or {}).items())
    ]
    chart = alt.Chart(pl.DataFrame(shares)).mark_bar()
    chart = chart.encode(
        x=alt.X("weight:Q", title="Mixture weight", stack="normalize", axis=alt.Axis(format=".0%")),
        y=alt.Y("variant:N", title=None, sort=None, axis=alt.Axis(labelLimit=220)),
        color=alt.Color(
            "signal:N", sort=None, scale=alt.Scale(scheme="tableau10"), legend=charts.ABOVE
        ),
        order="place:Q",
        tooltip=["variant:N", "signal:N", alt.Tooltip("weight:Q", format=".0%")],
    )
    with left:
        charts.draw(chart, "The learned mixture of time signals", charts.height_of(len(mixed)) + 20)
    rows: list[Row] = [
        {
            "Variant": name,
            "Recency halves every": use.scales.half_life,
            "Order counts within": use.scales.threshold,
        }
        for name, use in mixed.items()
    ]
    with right:
        show_table("Time scales", rows)


def _show_attention(uses: dict[str, TimeUse]) -> None:
    names = list(uses)
    for side, column in enumerate(st.columns(2, gap="large")[: len(names)]):
        with column:
            use = uses[st.selectbox(("Variant", "Beside it")[side], names, side)]
            charts.attention_map(use.attention)
            if use.same_hour_lift:
                words = (
                    f"Earlier days' same hour gets {use.same_hour_lift:.2f} times the attention."
                )
                text.line(words, "quiet")
