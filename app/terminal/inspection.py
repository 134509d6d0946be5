"""What `init` and `inspect` found in a log."""

from pathlib import Path

from ...components.data.settings import DataSettings
from ...flows.sources.inspection import Inspection
from .console import say, show_table


def show_inspection(found: Inspection) -> None:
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
