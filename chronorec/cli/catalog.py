"""The `catalog` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .options import Json, WorkspaceOption

app = typer.Typer(no_args_is_help=True, help="Add and block items between runs.")
ItemIds = Annotated[list[str], Argument(metavar="ITEM...")]


@app.command()
def add(file: Path, workspace: WorkspaceOption = Path()) -> None:
    """Give the champions a catalogue file's new items, with no training."""
    from ..app.terminal import catalog

    catalog.add(workspace, file)


@app.command()
def block(
    items: ItemIds,
    workspace: WorkspaceOption = Path(),
    reason: Annotated[str, Option(help="Kept in the ledger.")] = "",
) -> None:
    """Keep items out of every answer, from every version."""
    from ..app.terminal import catalog

    catalog.block(workspace, items, reason)


@app.command()
def unblock(items: ItemIds, workspace: WorkspaceOption = Path()) -> None:
    """Let blocked items be given again."""
    from ..app.terminal import catalog

    catalog.unblock(workspace, items)


@app.command()
def blocked(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """List the blocked items."""
    from ..app.terminal import catalog

    catalog.blocked(workspace, as_json)
