"""The commands that add and block items."""

import json
from pathlib import Path

from ...flows import catalog
from .console import say, show_table
from .results import show_decision


def add(workspace: Path, file: Path) -> None:
    outcome = catalog.add_items(workspace, file)
    for decision in outcome.decisions:
        show_decision(decision)
    if not outcome.decisions:
        say("No champion lacks any of these items, so nothing was registered.")
    say("Later runs will know the items too.")


def block(workspace: Path, item_ids: list[str], reason: str) -> None:
    unknown = catalog.block(workspace, item_ids, reason)
    say(f"Blocked: {', '.join(item_ids)}.")
    if unknown:
        say(f"No champion knows {', '.join(unknown)}. Check the spelling.", "yellow")


def unblock(workspace: Path, item_ids: list[str]) -> None:
    lifted = catalog.unblock(workspace, item_ids)
    say(f"Unblocked: {', '.join(lifted)}." if lifted else "None of these was blocked.")


def blocked(workspace: Path, as_json: bool) -> None:
    entries = catalog.blocked(workspace)
    if as_json:
        print(json.dumps([entry.model_dump(mode="json") for entry in entries]))
        return
    show_table(
        ["item", "since (UTC)", "who", "why"],
        ([one.item_id, f"{one.at:%Y-%m-%d %H:%M}", one.who, one.reason] for one in entries),
    )
