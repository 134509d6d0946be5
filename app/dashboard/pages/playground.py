"""Playground: two versions answer one request."""

from datetime import UTC, datetime
from typing import Any

import streamlit as st

from ....components.answering.predictor import Predictor
from ....components.answering.ranking import RankerPredictor
from ....components.answering.request import Answer
from ....components.data.settings import CONTEXT
from ....components.data.times import SECOND, describe_duration
from ....components.insight.stored_log import popular_items, recent_users
from ....components.kinds import Kind
from ....flows.serving.browsing import log_of, predictor_of
from ....registry.records import Version
from ... import figures
from .. import charts, text
from ..site import Site, choose_model
from ..tables import Cell, Row, number_cell, show_table

_USERS, _ITEMS, _CANDIDATES, _EVENTS_SHOWN, _MAP_EVENTS = 200, 2000, 50, 10, 24
_SECONDS_BETWEEN_EVENTS = 300
_DELAYS = [60, 600, *range(3600, 86_400, 3600), *range(86_400, 8 * 86_400, 86_400), 2_592_000]


def show(site: Site) -> None:
    with st.container(horizontal=True, gap="large"):
        model = choose_model()
        pair = _choose_versions(site, model)
    if not pair:
        site.say_nothing_yet(f"There is no {model} to ask yet.")
        return
    predictors = [predictor_of(site.workspace, version) for version in pair]
    columns = st.columns([1, 1, 1], gap="large")
    with columns[0]:
        request = _build_request(
            site, min(pair, key=lambda one: one.trained_through), predictors[0]
        )
    answers = [predictor.answer([request])[0] for predictor in predictors]
    for side, (predictor, column) in enumerate(zip(predictors, columns[1:], strict=False)):
        with column:
            text.section(f"Version {pair[side].number}", pair[side].trial.variant)
            _show_answer(side, predictor, answers[side], answers[side - 1])
            if isinstance(predictor, RankerPredictor) and predictor.has_attention:
                _show_reading(predictor, request)


def _choose_versions(site: Site, model: Kind) -> list[Version]:
    champion = site.ledger.champion_number(model)
    versions = sorted(site.ledger.versions(model), key=lambda v: (v.number != champion, -v.number))
    by_label = {site.label(version, champion): version for version in versions}
    return [
        by_label[st.selectbox(name, by_label, side, key=f"{name} {model}", width=400)]
        for side, name in enumerate(("Version", "Beside it")[: len(versions)])
    ]


def _build_request(site: Site, version: Version, predictor: Predictor) -> dict[str, Any]:
    """Users and items are offered from the older version's log, so that both know them."""
    log, newest = log_of(site.workspace, version), predictor.manifest.trained_through / SECOND
    titles = popular_items(log, _ITEMS)
    request: dict[str, Any] = {"k": 10}
    text.section("The request")
    ways = ["A user's history", "Build a history"]
    if not site.read_only and st.radio("History", ways, horizontal=True) == ways[0]:
        request["user_id"] = st.selectbox(
            "User", recent_users(log, _USERS), accept_new_options=True, help="Or type any id."
        )
    else:
        items = st.multiselect(
            "Items, oldest first",
            titles,
            format_func=lambda item: f"{titles.get(item) or 'item'} ({item})",
            accept_new_options=True,
            help="The popular items are listed. Type the id of any other.",
        )
        request["history"] = [
            {"item_id": item, "time": newest - back * _SECONDS_BETWEEN_EVENTS}
            for back, item in enumerate(reversed(items))
        ]
    history = predictor.history(request)
    delay = st.select_slider("Time after its last event", _DELAYS, 3600, describe_duration)
    last = datetime.fromisoformat(history[-1].time).timestamp() if history else newest
    request["time"] = moment = datetime.fromtimestamp(last + delay, UTC)
    text.line(f"{moment.astimezone(site.zone):%A}, {site.when(moment)}", "strong")
    if isinstance(predictor, RankerPredictor):
        request["candidates"] = list(titles)[:_CANDIDATES]
        request["context"] = _choose_context(predictor)
        text.line(
            f"The candidates are the {len(request['candidates'])} most popular items.", "quiet"
        )
    rows: list[Row] = [
        {
            "When": site.when(event.time),
            "Newest events": Cell(
                event.title or event.item_id or "an unknown item", *_mark(event.label)
            ),
        }
        for event in reversed(history[-_EVENTS_SHOWN:])
    ]
    if rows:
        show_table("History", rows, export=False)
    return request


def _mark(label: int) -> tuple[text.Tone, str]:
    return ("", "") if label else ("quiet", "not clicked")


def _choose_context(ranker: RankerPredictor) -> dict[str, str]:
    values = {
        f"{name} = {value}": (name, value)
        for column in ranker.model.schema.context
        for name in [column.column.removeprefix(CONTEXT)]
        for value in (column.values or [f"{edge:g}" for edge in column.edges])[:_ITEMS]
    }
    return dict(values[one] for one in st.multiselect("Context", values)) if values else {}


def _show_answer(side: int, predictor: Predictor, answer: Answer, other: Answer) -> None:
    elsewhere, lookup = {item["item_id"] for item in other["items"]}, predictor.lookup
    is_chance = isinstance(predictor, RankerPredictor) and lookup.labelled
    rows: list[Row] = []
    for place, item in enumerate(answer["items"], start=1):
        item_id = item["item_id"]
        title = lookup.items["title"][lookup.index[item_id]] if item_id in lookup.index else None
        exported = {"": item_id, " title": title}
        mark = "" if item_id in elsewhere else "only here"
        rows.append(
            {
                "#": place,
                "Item": Cell(title or item_id, "strong" if mark else "", mark, exported),
                "Click" if is_chance else "Score": number_cell(item["score"], ".1%"),
            }
        )
    show_table(f"Answer {side + 1}", rows)
    if fallback := answer.get("fallback"):
        did = "these are trending" if fallback == "trending" else "it scored without one"
        text.line(f"It found no history, so {did}.", "quiet")


def _show_reading(ranker: RankerPredictor, request: dict[str, Any]) -> None:
    found = ranker.explain(request)
    for words in figures.describe_time(found.scales, found.mixture):
        text.line(words, "quiet")
    if len(found.events) > 1:
        charts.attention_map([row[-_MAP_EVENTS:] for row in found.attention[-_MAP_EVENTS:]])
