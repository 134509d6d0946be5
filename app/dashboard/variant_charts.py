"""Variants' slices, learning curves and latency."""

from collections.abc import Sequence

import altair as alt
import polars as pl
import streamlit as st

from ...components.evaluation.report import MODEL
from ...components.roles import ROLES
from ...registry.records import Trial
from .. import figures
from . import charts, text
from .tables import Row, estimate_cell, show_table


def quality_against_latency(trials: Sequence[Trial]) -> None:
    rows = [
        {"variant": trial.variant, "ms": trial.latency_ms, "quality": trial.primary.value}
        for trial in trials
        if trial.latency_ms
    ]
    if not rows:
        text.line("No latency was recorded for this run.", "quiet")
        return
    model, report = trials[0].model, trials[0].report
    slowest = max(trial.latency_ms or 0 for trial in trials)
    base = alt.Chart(pl.DataFrame(rows)).encode(
        x=alt.X(
            "ms:Q",
            title=f"ms for {ROLES[model].figures.timed}, timed during the run",
            scale=alt.Scale(domain=[0, 1.3 * slowest]),
            axis=alt.Axis(tickCount=6),
        ),
        y=alt.Y(
            "quality:Q",
            title=figures.with_direction(report),
            scale=alt.Scale(zero=False, padding=20),
            axis=alt.Axis(format=charts.axis_format(model)),
        ),
        tooltip=["variant:N", alt.Tooltip("ms:Q", format=".1f"), "quality:Q"],
    )
    dots = base.mark_circle(size=90, opacity=0.8, color=charts.BLUE)
    # Only those that no other beats on both counts are named, or the names would overlap.
    front: list[str] = []
    best = -float("inf")
    for trial in sorted(trials, key=lambda one: one.latency_ms or 0):
        if (quality := report.gain(trial.primary.value)) > best:
            front, best = [*front, trial.variant], quality
    named = base.transform_filter(alt.FieldOneOfPredicate(field="variant", oneOf=front))
    names = named.mark_text(dx=9, align="left", color=charts.GREY).encode(text="variant:N")
    rows_beside = len(trials) + len(report.test) - 1
    charts.draw(dots + names, "Quality against latency", max(280, charts.height_of(rows_beside)))


def slices(trials: Sequence[Trial]) -> None:
    model, report = trials[0].model, trials[0].report
    shown = ROLES[model].figures
    rows: list[Row] = []
    for axis, names in shown.slices.items():
        for group in filter(report.targets.get, names):
            found = {t.variant: t.report.test[MODEL].get(f"{shown.sliced} {group}") for t in trials}
            cells = {name: estimate_cell(model, one) for name, one in found.items()}
            rows.append(
                {"Slice by": axis, "Group": group, "Events": report.targets[group], **cells}
            )
    if rows:
        text.section("Slices", shown.about_slices)
        show_table("Slices", rows)


def learning_curves(trials: Sequence[Trial]) -> None:
    rows = [
        {"variant": trial.variant, "epoch": epoch} | losses
        for trial in trials
        for epoch, losses in enumerate(trial.curve, start=1)
    ]
    if not rows:
        return
    text.section("Learning curves", "Variants with different outputs have different losses.")
    base = alt.Chart(pl.DataFrame(rows)).mark_line(point=True)
    for part, column in zip(("train", "validation"), st.columns(2, gap="large"), strict=True):
        title = f"Loss on {'training' if part == 'train' else part}"
        chart = base.encode(
            x=alt.X("epoch:O", title="Epoch", axis=alt.Axis(labelAngle=0, labelOverlap=True)),
            y=alt.Y(f"{part}_loss:Q", title=title, scale=alt.Scale(zero=False)),
            color=alt.Color("variant:N", scale=alt.Scale(scheme="tableau10"), legend=charts.ABOVE),
            tooltip=["variant:N", "epoch:O", alt.Tooltip(f"{part}_loss:Q", format=".4f")],
        )
        with column:
            charts.draw(chart, title, 280)
