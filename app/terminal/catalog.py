"""The `catalog` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .console import print_json, say, show_table
from .options import Json, WorkspaceOption

app = typer.Typer(no_args_is_help=True, help="Add and block items between runs.")
ItemIds = Annotated[list[str], Argument(metavar="ITEM...")]


@app.command()
def add(file: Path, workspace: WorkspaceOption = Path()) -> None:
    """Give the champions a catalogue file's new items, with no training."""
    from ...flows.releases.catalog import add_items
    from .results import show_decision

    decisions = add_items(workspace, file).decisions
    for decision in decisions:
        show_decision(decision)
    if not decisions:
        say("No champion lacks any of these items, so nothing was registered.")
    say("Later runs will know the items too.")


@app.command()
def block(
    items: ItemIds,
    workspace: WorkspaceOption = Path(),
    reason: Annotated[str, Option(help="Kept in the ledger.")] = "",
) -> None:
    """Keep items out of every answer, from every version."""
    from ...flows.releases.catalog import block

    unknown = block(workspace, items, reason)
    say(f"Blocked: {', '.join(items)}.")
    if unknown:
        say(f"No champion knows {', '.join(unknown)}. Check the spelling.", "yellow")


@app.command()
def unblock(items: ItemIds, workspace: WorkspaceOption = Path()) -> None:
    """Let blocked items be given again."""
    from ...flows.releases.catalog import unblock

    lifted = unblock(workspace, items)
    say(f"Unblocked: {', '.join(lifted)}." if lifted else "None of these was blocked.")


@app.command()
def blocked(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """List the blocked items."""
    from ...flows.releases.catalog import blocked

    if as_json:
        print_json(blocked(workspace))
        return
    show_table(
        ["item", "since (UTC)", "who", "why"],
        ([b.item_id, f"{b.at:%Y-%m-%d %H:%M}", b.who, b.reason] for b in blocked(workspace)),
    )
