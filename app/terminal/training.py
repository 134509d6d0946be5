"""The commands that train, compare and promote."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ...components.kinds import Kind
from .console import command, print_json, say
from .options import Json, Reason, WorkspaceOption
from .steps import showing_messages, showing_steps

app = typer.Typer()


@app.command()
def demo(folder: Annotated[Path, Argument(metavar="DIR")] = Path("chronorec-demo")) -> None:
    """Run the whole flow on a simulated food-delivery log, and show recommendations."""
    from ...flows.workspace.demo import init_simulated
    from .delivery import show_day_of_one_user
    from .running import say_what_next, show_run

    init_simulated(folder)
    say(f"A simulated food-delivery log is in {folder}.", "bold")
    show_run(folder)
    say_what_next(folder)
    say("  chronorec init my-workspace --events my-log.csv")
    show_day_of_one_user(folder)


@app.command()
def settings(
    workspace: Annotated[
        Path | None, Option("--workspace", "-w", help="Default: this folder, if it is one.")
    ] = None,
) -> None:
    """List every setting, with its value in a workspace or else its default."""
    from ...flows.workspace.folder import Workspace
    from ...flows.workspace.listing import settings

    print(settings(workspace or (Path() if Workspace(Path()).exists() else None)), end="")


@app.command()
def run(
    workspace: WorkspaceOption = Path(),
    preset: Annotated[
        str | None,
        Option(metavar="NAME", help="Also evaluate dte, chronoid or chronoid-ablations."),
    ] = None,
    accept_data: Annotated[
        str | None, Option(metavar="REASON", help="Train although a data check fails.")
    ] = None,
) -> None:
    """Train, evaluate, register and promote. Only what has changed is done again."""
    from .running import say_what_next, show_run

    show_run(workspace, preset, accept_data)
    say_what_next(workspace)


@app.command()
def compare(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Show the variants beside the baselines, and the registered versions."""
    from ...flows.releases.comparison import compare
    from . import results

    standings = compare(workspace)
    if as_json:
        print(json.dumps({model: one.model_dump(mode="json") for model, one in standings.items()}))
    elif not any(one.variants for one in standings.values()):
        say(f"Nothing has been trained yet. Next: {command('run', workspace)}")
    else:
        for model, one in standings.items():
            results.show_variants(model, one.variants, in_full=True)
            results.show_codebooks(one)
            results.show_versions(model, one)


@app.command()
def promote(
    model: Kind,
    target: Annotated[str, Argument(metavar="VARIANT_OR_VERSION")],
    workspace: WorkspaceOption = Path(),
    reason: Reason = None,
    force: Annotated[bool, Option("--force", help="Override the gate. Needs --reason.")] = False,
) -> None:
    """Put a variant or a version through the gate. Exits with 1 if it is refused."""
    from ...flows.releases.promotion import promote
    from .results import override, show_decision

    with showing_steps(workspace):
        decisions = promote(workspace, model, target, reason=reason, force=force).decisions
    if not decisions:
        say(f"That is already the champion {model}.")
        return
    show_decision(decision := decisions[0])
    if decision.outcome == "refused":
        if not force:
            say(f"To override the gate: {override(decision, workspace)}")
        raise typer.Exit(1)


@app.command()
def rollback(model: Kind, workspace: WorkspaceOption = Path(), reason: Reason = None) -> None:
    """Serve the model before this one again."""
    from ...flows.releases.rollback import rollback
    from .results import show_decision

    with showing_messages():
        show_decision(rollback(workspace, model, reason=reason))


@app.command()
def history(
    workspace: WorkspaceOption = Path(),
    as_json: Json = False,
    only_notes: Annotated[bool, Option("--notes", help="Runs and all else but decisions.")] = False,
) -> None:
    """Show every decision, override, failed run, test and purge."""
    from ...flows.releases.comparison import history, notes
    from .results import show_history

    if as_json:
        print_json(notes(workspace) if only_notes else history(workspace))
    elif only_notes:
        show_history([], notes(workspace))
    else:
        unusual = [note for note in notes(workspace) if note.kind not in ("run", "alert")]
        show_history(history(workspace), unusual)
