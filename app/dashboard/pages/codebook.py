"""Codebook: how well the semantic IDs are used, and what they mean."""

import altair as alt
import polars as pl
import streamlit as st

from ....components.insight.id_survey import IdSurvey, spell
from ....flows.serving.browsing import survey_of, variants_on_disk
from ....registry.records import Trial, Version
from .. import charts, text
from ..site import Site
from ..tables import Row, number_cell, show_table

_ITEMS_SHOWN = 100


def show(site: Site) -> None:
    ledger = site.ledger
    champion = ledger.champion_number("generator")
    versions = [one for one in reversed(ledger.versions("generator")) if one.trial.codebook]
    versions.sort(key=lambda version: version.number != champion)
    sources: list[Version | Trial] = [*versions[:1], *variants_on_disk(site.workspace)]
    by_label = {site.label(one, champion): one for one in [*sources, *versions[1:]]}
    if not by_label:
        site.say_nothing_yet("No generator with semantic IDs has been trained yet.")
        return
    source = by_label[st.selectbox("Generator", by_label, width=480)]
    trial, survey = (
        source if isinstance(source, Trial) else source.trial,
        survey_of(site.workspace, source),
    )
    left, right = st.columns(2, gap="large")
    with left:
        text.section("Usage", "Each item gets one code at each level.")
        _show_health(trial)
        _chart_usage(survey)
    with right:
        text.section("The 10 most frequent IDs", "A t-SNE of their items. Tight groups are good.")
        figure = st.container()
    left, right = st.columns(2, gap="large")
    with left:
        text.section("Behind a code")
        _show_code(survey)
    with right:
        text.section("Collisions", "The IDs that the most items share.")
        _show_collisions(survey)
    with figure:  # last, since it is the slowest
        _chart_tsne(survey, f"{site.workspace.root} {source.fingerprint}")


def _show_health(trial: Trial) -> None:
    if (health := trial.codebook) is None:
        return
    levels = zip(health.usage, health.perplexity, health.time_dependence, strict=True)
    rows: list[Row] = [
        {
            "Level": level,
            "Codes in use": number_cell(usage, ".0%"),
            "Perplexity": number_cell(perplexity, ".0f"),
            "Moved by time": number_cell(moved, ".0%"),
        }
        for level, (usage, perplexity, moved) in enumerate(levels, start=1)
    ]
    show_table("Usage", rows, export=False)
    text.line(
        f"{health.id_collisions:.0%} of items repeat another's ID. The codes lose "
        f"{health.reconstruction_error:.0%} of the variance in the items' vectors.",
        "quiet",
    )


def _chart_usage(survey: IdSurvey) -> None:
    chart = alt.Chart(survey.usage()).mark_line()
    chart = chart.encode(
        x=alt.X("rank:Q", title="Codes, commonest first", scale=alt.Scale(nice=False)),
        y=alt.Y("share:Q", title="Share of events", axis=alt.Axis(format=".1%")),
        color=alt.Color("level:N", title="Level", scale=alt.Scale(scheme="tableau10")),
    )
    charts.draw(chart, "Each code's share of the events", 250)


def _chart_tsne(survey: IdSurvey, key: str) -> None:
    depth = st.segmented_control(
        "Codes that make a group",
        range(1, survey.levels + 1),
        default=1,
        required=True,
        format_func=lambda n: "The whole ID" if n == survey.levels else f"First {n}",
    )
    points = _tsne(key, depth or 1, survey).rename({"title": "name"})
    blank = alt.Axis(title=None, labels=False, ticks=False, grid=False, domain=False)
    chart = alt.Chart(points).mark_circle(size=55, opacity=0.85)
    chart = chart.encode(
        x=alt.X("x:Q", axis=blank),
        y=alt.Y("y:Q", axis=blank),
        color=alt.Color("id:N", title="ID", sort=None, scale=alt.Scale(scheme="tableau10")),
        tooltip=["id:N", "item_id:N", "name:N"],
    )
    charts.draw(chart, "A t-SNE of the items of the most frequent IDs", 360)


@st.cache_data(max_entries=16, show_spinner="Placing the items")
def _tsne(key: str, depth: int, _survey: IdSurvey) -> pl.DataFrame:
    return _survey.tsne(depth)


def _show_code(survey: IdSurvey) -> None:
    left, right = st.columns(2)
    level = left.selectbox("Level", range(1, survey.levels + 1)) - 1
    events = survey.codes_at(level)
    code = right.selectbox(
        "Code", events, format_func=lambda one: f"{one} ({events[one]:,} events)"
    )
    items = survey.items_behind([code], level).head(_ITEMS_SHOWN)
    rows = [{"Item": item, "Title": title, "Events": n} for item, title, n in items.iter_rows()]
    show_table("Items behind the code", rows)


def _show_collisions(survey: IdSurvey) -> None:
    rows: list[Row] = []
    for codes, size in survey.collisions():
        names = (title or item for item, title, _ in survey.items_behind(codes).head(2).iter_rows())
        rows.append({"ID": spell(codes), "Items": size, "Such as": " · ".join(names)})
    if rows:
        show_table("Collisions", rows)
    else:
        text.line("No two items with events share an ID.", "quiet")
