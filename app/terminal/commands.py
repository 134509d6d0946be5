"""The commands that train and compare."""

import json
from pathlib import Path

from ...components.kinds import KINDS, Kind
from ...flows import comparison
from ...flows.params import INCUMBENT
from ...flows.presets import PRESETS
from ...flows.workspace import Workspace
from ...registry.records import Decision
from . import papers, results
from .console import command, say
from .steps import showing_steps


def run(workspace: Path, preset: str | None, accept_data: str | None = None) -> None:
    _run(workspace, preset, accept_data)
    _say_what_next(workspace)


def demo(folder: Path) -> None:
    from ...flows.demo import init_simulated
    from .answers import show_day_of_one_user

    init_simulated(folder)
    say(f"A simulated food-delivery log is in {folder}.", "bold")
    _run(folder)
    _say_what_next(folder)
    say("  chronorec init my-workspace --events my-log.csv")
    show_day_of_one_user(folder)


def compare(workspace: Path, as_json: bool) -> None:
    standings = comparison.compare(workspace)
    if as_json:
        print(json.dumps({model: one.model_dump(mode="json") for model, one in standings.items()}))
    elif not any(one.variants for one in standings.values()):
        say(f"Nothing has been trained yet. Next: {command('run', workspace)}")
    else:
        for model, one in standings.items():
            results.show_variants(model, one.variants, in_full=True)
            results.show_codebooks(one)
            results.show_versions(model, one)


def promote(workspace: Path, model: Kind, target: str, reason: str | None, force: bool) -> bool:
    """Whether the target is now the champion."""
    from ...flows.commands import promote

    with showing_steps(workspace):
        outcome = promote(workspace, model, target, reason=reason, force=force)
    if not outcome.decisions:
        say(f"That is already the champion {model}.")
        return True
    (decision,) = outcome.decisions
    results.show_decision(decision)
    if decision.outcome == "refused" and not force:
        say(f"To override the gate: {_override(decision, workspace)}")
    return decision.outcome != "refused"


def history(workspace: Path, as_json: bool, only_notes: bool) -> None:
    decisions, notes = comparison.history(workspace), comparison.notes(workspace)
    if as_json:
        print(
            json.dumps(
                [one.model_dump(mode="json") for one in (notes if only_notes else decisions)]
            )
        )
    else:
        routine = () if only_notes else ("run", "alert")
        shown = [note for note in notes if note.kind not in routine]
        results.show_history([] if only_notes else decisions, shown)


def _run(workspace: Path, preset: str | None = None, accept_data: str | None = None) -> None:
    from ...flows.commands import run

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
            say(f"  To override the gate: {_override(decision, workspace)}")
        elif decision.outcome == "proposed":
            words = f"promote {decision.model} {decision.version}"
            say(f"  To serve it: {command(words, workspace)}")


def _say_what_next(workspace: Path) -> None:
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


def _override(decision: Decision, workspace: Path) -> str:
    return command(f"promote {decision.model} {decision.version} --force --reason WHY", workspace)
