"""The commands that train, compare and promote."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .options import Json, Model, Reason, WorkspaceOption

app = typer.Typer()


@app.command()
def demo(folder: Annotated[Path, Argument(metavar="DIR")] = Path("chronorec-demo")) -> None:
    """Run the whole flow on a simulated food-delivery log, and show recommendations."""
    from ..app.terminal import commands

    commands.demo(folder)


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
    from ..app.terminal import commands

    commands.run(workspace, preset, accept_data)


@app.command()
def compare(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Show the variants beside the baselines, and the registered versions."""
    from ..app.terminal import commands

    commands.compare(workspace, as_json)


@app.command("app")
def show_dashboard(
    workspace: WorkspaceOption = Path(),
    port: Annotated[int, Option(min=0, max=65535)] = 8501,
    host: Annotated[
        str, Option(help="Any but loopback is read-only, unless CHRONOREC_TOKEN is set.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="Also shows no histories.")] = False,
) -> None:
    """Serve the dashboard: compare variants, understand them, and promote one."""
    from ..app.dashboard.server import dashboard
    from ..app.terminal.steps import showing_messages

    with showing_messages():
        dashboard(workspace, port, host, read_only=read_only)


@app.command()
def promote(
    model: Model,
    target: Annotated[str, Argument(metavar="VARIANT_OR_VERSION")],
    workspace: WorkspaceOption = Path(),
    reason: Reason = None,
    force: Annotated[bool, Option("--force", help="Override the gate. Needs --reason.")] = False,
) -> None:
    """Put a variant or a version through the gate. Exits with 1 if it is refused."""
    from ..app.terminal import commands

    if not commands.promote(workspace, model, target, reason, force):
        raise typer.Exit(1)


@app.command()
def rollback(model: Model, workspace: WorkspaceOption = Path(), reason: Reason = None) -> None:
    """Serve the champion before this one again."""
    from ..app.terminal import operations

    operations.rollback(workspace, model, reason)


@app.command()
def history(
    workspace: WorkspaceOption = Path(),
    as_json: Json = False,
    notes: Annotated[bool, Option("--notes", help="Runs and all else but decisions.")] = False,
) -> None:
    """Show every decision, override, failed run, test and purge."""
    from ..app.terminal import commands

    commands.history(workspace, as_json, notes)
