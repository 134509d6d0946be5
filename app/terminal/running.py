"""A run, with its steps, its results and what to do next."""

from pathlib import Path

from ...components.kinds import KINDS
from ...flows.orchestration.run import run
from ...flows.presets import PRESETS
from ...flows.releases import comparison
from ...flows.workspace.folder import Workspace
from ...flows.workspace.params import INCUMBENT
from . import papers, results
from .console import command, say
from .steps import showing_steps


def show_run(workspace: Path, preset: str | None = None, accept_data: str | None = None) -> None:
    with showing_steps(workspace):
        outcome = run(workspace, preset, accept_data=accept_data)
    standings, params = comparison.compare(workspace), Workspace.open(workspace).params()
    if preset:
        papers.show_preset(PRESETS[preset], standings[PRESETS[preset].model].variants)
    for model in KINDS:
        own = params.variant_names(model)
        shown = [one for one in standings[model].variants if one.variant in {*own, INCUMBENT}]
        results.show_variants(model, shown, in_full=False)
    say()
    if outcome.drift:
        say(f"Drift from the champion's data: {outcome.drift}.")
    for alarm in outcome.alarms:
        if not outcome.decisions or alarm.event == "alarm":  # the others are shown as decisions
            say(f"Alarm: {alarm.detail.rstrip('.')}.", "yellow")
    if outcome.is_idle:
        say("Nothing has changed, so nothing was trained or registered.")
    for decision in outcome.decisions:
        results.show_decision(decision)
        if decision.outcome == "refused":
            say(f"  To override the gate: {results.override(decision, workspace)}")
        elif decision.outcome == "proposed":
            words = f"promote {decision.model} {decision.version}"
            say(f"  To serve it: {command(words, workspace)}")


def say_what_next(workspace: Path) -> None:
    standings = comparison.compare(workspace)
    say()
    say("Next:")
    if standings["generator"].aliases["champion"]:
        say(f"  {command('recommend --user ID', workspace)}")
    if standings["ranker"].aliases["champion"]:
        say(f"  {command('rank --requests IN.jsonl --out OUT.jsonl', workspace)}")
    say(f"  {command('serve', workspace)}")
    say(f"  {command('compare', workspace)}")
    say(f"  {command('app', workspace)}")
