"""The commands that read a user's data: init, inspect and data get."""

import shlex
import sys
from pathlib import Path
from typing import Any

from rich.prompt import Confirm

from ...components.data.settings import DataSettings
from ...flows.inspection import Inspection, UnlistedItemsError
from .console import command, out, say, show_table
from .steps import showing_messages


def init(folder: Path, events: list[str] | None, options: dict[str, Any]) -> None:
    from ...flows.create import Serving, init

    try:
        made = init(folder, events, **options)
    except UnlistedItemsError as error:
        if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
            raise
        say(error.found, "yellow")
        try:
            answer = Confirm.ask("May those items be recommended too?", console=out)
        except EOFError:
            raise error from None
        made = init(folder, events, **options, recommend_unlisted=answer)
    if isinstance(made, Serving):
        say(f"{folder} serves what another workspace trains. Next: {command('serve', folder)}")
        return
    _show(made.inspection)
    say(f"The settings are in {folder / 'params.yaml'}. Next: {command('run', folder)}")


def inspect(events: list[str] | None, options: dict[str, Any], as_json: bool) -> None:
    from ...flows.inspection import inspect

    found = inspect(events, **options)
    if as_json:
        print(found.model_dump_json())
    else:
        _show(found)


def get_data(name: str, folder: Path | None, mirror: str | None) -> None:
    from ...flows.downloads import get_data

    with showing_messages():
        got = get_data(name, folder, mirror)
    items = ["--items", str(got.items)] if got.items else []
    words = [f"{name}-workspace", "--events", *map(str, got.events), *items, *got.options]
    say(f"Next: chronorec init {shlex.join(words)}")


def _show(found: Inspection) -> None:
    say(f"Read {found.events:,} events, {found.users:,} users, {found.items:,} items.", "bold")
    rows = {"time span": f"{found.first_time} to {found.last_time}"} | _choices(found.settings)
    for name, value in rows.items():
        if value:
            say(f"  {name:<21} {value}")
    for reason, examples in found.examples.items():
        say()
        if reason in found.left_out:
            say(f"Rows left out, {reason}: {found.left_out[reason]:,}. Such as:")
        else:
            say(f"Items {reason}, which are kept without text: {found.items_not_in_catalog:,}.")
        show_table(
            ["file", "data row", "user", "item", "time"],
            (
                [Path(e.file or "").name, e.row, e.user_id or "", e.item_id or "", e.time or ""]
                for e in examples
            ),
        )
    if found.findings or found.examples:
        say()
    for finding in found.findings:
        say(finding.text, "red" if finding.kind == "cannot train" else "yellow")


def _choices(data: DataSettings) -> dict[str, str | None]:
    label = data.label_col or "none, so every event is a positive"
    if data.positive_from is not None:
        label += f", positive from {data.positive_from:g}"
    if data.positive_values:
        label += f", positive if {' or '.join(data.positive_values)}"
    catalog = "each item's most frequent values in the events" * data.events_describe_items
    return {
        "user, item, time": f"{data.user_col}, {data.item_col}, {data.time_col}",
        "dates": {None: None, True: "day first", False: "month first"}[data.day_first],
        "time zone": data.timezone,
        "label": label,
        "context": ", ".join(data.context_cols) or "none",
        "quantity": data.quantity_col,
        "guests' sessions": data.session_col,
        "catalogue": catalog + "only the items that have events" * (not data.keep_unseen_items),
        "item text": ", ".join(data.text_cols) or "none",
        "item attributes": ", ".join(data.attribute_cols) or "none",
        "item vectors": data.vector_col,
    }
