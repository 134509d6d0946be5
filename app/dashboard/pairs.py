"""Variants, each paired with one of them on the same test users."""

from collections.abc import Sequence

import altair as alt
import streamlit as st

from ...components.evaluation.report import Estimate, Verdict
from ...registry.gate import paired_changes
from ...registry.ledger import Ledger
from ...registry.records import Trial
from .. import figures
from . import charts
from .site import Site
from .tables import Cell, Row, interval_columns, show_table
from .text import Tone

_TONES: dict[Verdict, Tone] = {"better": "good", "worse": "bad", "cannot tell": "quiet"}


class Pairs:
    def __init__(self, site: Site, trials: Sequence[Trial], reference: Trial) -> None:
        self.trials, self.reference = trials, reference
        self.others = [trial for trial in trials if trial is not reference]
        key = [str(site.workspace.root), *(one.fingerprint for one in (reference, *self.others))]
        found = _changes(key, site.ledger, self.others, reference)
        self._changes = dict(zip((trial.variant for trial in self.others), found, strict=True))

    def verdict(self, trial: Trial) -> Verdict:
        return trial.report.verdict(self._changes[trial.variant])

    def verdict_cell(self, trial: Trial) -> Cell:
        return Cell(self.verdict(trial), _TONES[self.verdict(trial)])

    def gain(self, trial: Trial) -> str:
        size = figures.change(trial.model, self._changes[trial.variant])[0].lstrip("+-")
        return f"{size} of {figures.heading(trial.report.primary)}"

    def show_table(self) -> None:
        rows: list[Row] = []
        metric = figures.heading(self.reference.report.primary)
        for trial in self.others:
            found = self._changes[trial.variant]
            value, bounds = figures.change(trial.model, found)
            rows.append(
                {
                    "Variant": trial.variant,
                    f"Change in {metric}": Cell(value, "", bounds, interval_columns(found)),
                    f"Against {self.reference.variant}": self.verdict_cell(trial),
                }
            )
        show_table("Differences", rows)

    def show_bars(self, form: str) -> None:
        rows = [
            {"name": trial.variant, "kind": self.verdict(trial)}
            | self._changes[trial.variant].model_dump()
            for trial in self.others
        ]
        title = f"Change from {self.reference.variant} in "
        colour = alt.Color("kind:N", scale=charts.VERDICTS, legend=charts.ABOVE)
        charts.intervals(
            rows, title + figures.with_direction(self.reference.report), form, colour, bars=True
        )


@st.cache_data(max_entries=64, show_spinner=False)
def _changes(
    key: list[str], _ledger: Ledger, _trials: Sequence[Trial], _reference: Trial
) -> list[Estimate]:
    return paired_changes(_ledger, _trials, _reference)
