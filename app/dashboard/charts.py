"""The kinds of chart that several pages draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl
import streamlit as st

from ...components.kinds import Kind
from ...components.roles import ROLES

BLUE, GREY, ORANGE = "#3b82f6", "#8b93a1", "#f59e0b"
VERDICTS = alt.Scale(domain=["better", "cannot tell", "worse"], range=["#16a34a", GREY, "#ef4444"])
ABOVE = alt.Legend(orient="top", title=None, labelLimit=260, offset=6)


def draw(chart: Any, description: str, height: int) -> None:
    """`height` includes the axes."""
    st.altair_chart(chart.properties(height=height), width="stretch", alt=description)


def height_of(n_rows: int) -> int:
    return 24 * n_rows + 120


def axis_format(model: Kind) -> str:
    return ".1%" if ROLES[model].figures.in_percent else ".3f"


def shades(**more: Any) -> alt.Scale:
    """They start near the page's own background."""
    return alt.Scale(scheme="darkblue" if st.context.theme.type == "dark" else "blues", **more)


def intervals(
    rows: Sequence[Mapping[str, object]], title: str, form: str, colour: alt.Color, *, bars: bool
) -> None:
    """A row for each name, with its value, low, high and kind. Bars start from 0."""
    base = alt.Chart(pl.DataFrame(rows)).encode(
        y=alt.Y("name:N", sort=None, title=None, axis=alt.Axis(labelLimit=220)),
        tooltip=[
            "name:N",
            *(alt.Tooltip(f"{c}:Q", format=".4f") for c in ("value", "low", "high")),
        ],
    )

    def along(field: str) -> alt.X:
        scale = alt.Scale(zero=bars, padding=12)
        return alt.X(
            f"{field}:Q",
            title=title,
            scale=scale,
            axis=alt.Axis(format=form, grid=True, tickCount=6),
        )

    marks = base.mark_bar(size=14, opacity=0.55) if bars else base.mark_circle(size=90, opacity=1)
    whiskers = base.mark_rule(strokeWidth=2).encode(x=along("low"), x2="high:Q", color=colour)
    draw(marks.encode(x=along("value"), color=colour) + whiskers, title, height_of(len(rows)))


def attention_map(weights: Sequence[Sequence[float]]) -> None:
    """Each row is scaled to its largest weight, or the first rows would outshine the rest."""
    newest = len(weights) - 1
    cells = [
        {"from": i - newest, "to": j - newest, "weight": weight, "shade": weight / (max(row) or 1)}
        for i, row in enumerate(weights)
        for j, weight in enumerate(row[: i + 1])
    ]
    axis = alt.Axis(labelAngle=0, labelOverlap=True)
    chart = alt.Chart(pl.DataFrame(cells)).mark_rect()
    chart = chart.encode(
        x=alt.X("to:O", title="The event that is looked at (0 is the newest)", axis=axis),
        y=alt.Y("from:O", title="The event that looks", axis=axis),
        color=alt.Color(
            "shade:Q", scale=shades(domain=[0, 1]), title=["Share of the", "row's largest"]
        ),
        tooltip=alt.Tooltip("weight:Q", format=".1%"),
    )
    draw(chart, "Attention among a history's events", 380)
