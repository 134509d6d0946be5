"""The papers' own views of their variants."""

from collections.abc import Sequence

import altair as alt
import polars as pl

from ...flows.presets import chronoid, dte
from ...registry.records import Trial
from .. import figures
from . import charts, text
from .pairs import Pairs
from .site import Site


def design_space(_site: Site, trials: Sequence[Trial]) -> None:
    by_name = {trial.variant: trial for trial in trials}
    cells = [
        {"time": time, "design": design, "variant": name, "value": by_name[name].primary.value}
        for name, (design, time) in chronoid.GRID.items()
        if name in by_name
    ]
    if not cells:
        text.section("ChronoID's design space", "To fill it in:", "chronorec run --preset chronoid")
        return
    metric = figures.heading(trials[0].report.primary)
    text.section("ChronoID's design space", f"{metric} by how an ID is made and the time in it.")
    axis = alt.Axis(labelAngle=0, labelLimit=260, labelFontSize=13)
    base = alt.Chart(pl.DataFrame(cells)).encode(
        x=alt.X("time:N", title="Time in the ID", sort=["none", "absolute", "relative"], axis=axis),
        y=alt.Y("design:N", title=None, sort=None, axis=axis),
        tooltip=["variant:N", alt.Tooltip("value:Q", format=".2%")],
    )
    scale = alt.Scale(range=["#dbeafe", "#60a5fa"])
    tiles = base.mark_rect(cornerRadius=4, stroke="#8886").encode(
        color=alt.Color("value:Q", scale=scale, legend=None)
    )
    values = base.mark_text(color="#111", size=15, dy=-8).encode(alt.Text("value:Q", format=".1%"))
    names = base.mark_text(color="#333", size=12, dy=11).encode(text="variant:N")
    charts.draw(tiles + values + names, "ChronoID's design space", 250)


def ablations(site: Site, trials: Sequence[Trial]) -> None:
    by_name = {trial.variant: trial for trial in trials}
    ablated = [by_name[name] for name in dte.ABLATIONS if name in by_name]
    if not (ablated and dte.PAPER in by_name):
        text.section("DTE's ablations", "To fill them in:", "chronorec run --preset dte")
        return
    text.section(
        "DTE's ablations", "Each is DTE without one part. If it is worse, that part helps."
    )
    Pairs(site, ablated, by_name[dte.PAPER]).show_bars("+.4f")


VIEWS = {"generator": design_space, "ranker": ablations}
"""By the role that the paper is about."""
