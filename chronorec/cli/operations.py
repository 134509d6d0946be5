"""The commands that keep a workspace running."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .options import Json, Model, WorkspaceOption

app = typer.Typer()


@app.command()
def schedule(
    cron: Annotated[
        str, Option(metavar="EXPR", help="Such as '30 3 * * *', in the workspace's time zone.")
    ],
    workspace: WorkspaceOption = Path(),
    retries: Annotated[int, Option(min=0, max=10, help="After a passing fault.")] = 3,
    retry_seconds: Annotated[float, Option(min=0, help="The first wait. Each doubles.")] = 30,
) -> None:
    """Serve a Prefect deployment that retrains, until it is stopped."""
    from ..app.terminal.steps import showing_messages
    from ..flows.schedule import schedule

    with showing_messages():
        schedule(workspace, cron, retries, retry_seconds)


@app.command()
def doctor(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Check whether anything needs a person. Exits with 1 if so."""
    from ..app.terminal import operations

    if not operations.doctor(workspace, as_json):
        raise typer.Exit(1)


@app.command()
def gc(
    workspace: WorkspaceOption = Path(),
    keep: Annotated[int, Option(min=0, help="The newest versions of each model to keep.")] = 5,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say which would go.")] = False,
) -> None:
    """Free old versions and their data. Never the champion, the previous one or one in a test."""
    from ..app.terminal import operations

    operations.gc(workspace, keep, dry_run)


@app.command()
def restore(
    model: Model,
    version: int,
    folder: Annotated[Path, Argument(metavar="DIR")],
    workspace: WorkspaceOption = Path(),
    retrain: Annotated[bool, Option("--retrain", help="Also repeat its training.")] = False,
) -> None:
    """Bring a version's data out of DVC, into a new folder."""
    from ..app.terminal import operations

    operations.restore(workspace, model, version, folder, retrain)


@app.command()
def forget(
    users: Annotated[list[str], Argument(metavar="USER...")], workspace: WorkspaceOption = Path()
) -> None:
    """Purge users from the workspace's stores, and keep them out."""
    from ..app.terminal import operations

    operations.forget(workspace, users)


@app.command()
def backup(
    folder: Annotated[Path, Argument(metavar="DIR")],
    workspace: WorkspaceOption = Path(),
    ledger_url: Annotated[
        str | None, Option(metavar="URL", help="An empty PostgreSQL database, for the copy.")
    ] = None,
) -> None:
    """Copy the workspace to a new folder, while it serves and trains."""
    from ..app.terminal import operations

    operations.backup(workspace, folder, ledger_url)
