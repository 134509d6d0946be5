"""The commands that keep a workspace running: doctor, gc, restore, forget and backup."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ...components.kinds import Kind
from .console import say, show_table
from .options import Json, WorkspaceOption

app = typer.Typer()
Folder = Annotated[Path, Argument(metavar="DIR")]


@app.command()
def doctor(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Check whether anything needs a person. Exits with 1 if so."""
    from ...components.monitoring.drift import Drift
    from ...flows.operations.health import doctor

    health = doctor(workspace)
    if as_json:
        print(health.model_dump_json())
    else:
        rows = (["ok" if check.passed else "ALARM", check.detail] for check in health.checks)
        show_table(["", "check"], rows)
        if health.last_run and (drift := health.last_run.details.get("drift")):
            say(f"Drift from the champion's data at that run: {Drift(**drift)}.")
    raise typer.Exit(0 if health.passed else 1)


@app.command()
def gc(
    workspace: WorkspaceOption = Path(),
    keep: Annotated[int, Option(min=0, help="The newest versions of each model to keep.")] = 5,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say which would go.")] = False,
) -> None:
    """Free old versions and their data. Never the champion, the previous one or one in a test."""
    from ...flows.operations.gc import gc

    collected = gc(workspace, keep, dry_run=dry_run)
    for model, numbers in collected.versions.items():
        freed = ", ".join(map(str, numbers)) or "none"
        say(f"{model.capitalize()} versions {'to free' if dry_run else 'freed'}: {freed}.")
    if not dry_run:
        say(f"The workspace is {collected.freed_bytes / 1e6:,.1f} MB smaller.")


@app.command()
def restore(
    model: Kind,
    version: int,
    folder: Folder,
    workspace: WorkspaceOption = Path(),
    retrain: Annotated[bool, Option("--retrain", help="Also repeat its training.")] = False,
) -> None:
    """Bring a version's data out of DVC, into a new folder."""
    from ...flows.operations.restore import restore

    found = restore(workspace, model, version, folder, retrain=retrain)
    purged = "" if found.same_data else ", less the users who were forgotten since"
    say(f"The data of {model} version {version} is in {found.data}{purged}.")
    if found.repeated is not None:
        say(f"Its {found.metric} was {found.recorded:.4f}, and is now {found.repeated:.4f}.")
        say(f"The weights in {found.bundle} {'are the same' if found.same_weights else 'differ'}.")


@app.command()
def forget(
    users: Annotated[list[str], Argument(metavar="USER...")], workspace: WorkspaceOption = Path()
) -> None:
    """Purge users from the workspace's stores, and keep them out."""
    from ...flows.operations.forget import forget

    done = forget(workspace, users)
    say(f"Purged {done.files:,} files, and {done.feedback:,} collected events and exposures.")
    if not (done.files or done.feedback):
        say("No store held such a user. Check the id.", "yellow")
    say("Later runs will leave the user out. These are out of reach:")
    for place in done.out_of_reach:
        say(f"  {place}")


@app.command()
def backup(
    folder: Folder,
    workspace: WorkspaceOption = Path(),
    ledger_url: Annotated[
        str | None, Option(metavar="URL", help="An empty PostgreSQL database, for the copy.")
    ] = None,
) -> None:
    """Copy the workspace to a new folder, while it serves and trains."""
    from ...flows.operations.backup import backup

    done = backup(workspace, folder, ledger_url=ledger_url)
    say(f"{done.folder} is a whole workspace, of {done.bytes / 1e6:,.1f} MB.")
    for place in done.not_included:
        say(f"  It does not include {place}.")
