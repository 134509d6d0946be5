"""`explain`: how the ranker uses time for one user."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .console import say, show_table
from .options import Json, ModelVersion, WorkspaceOption

app = typer.Typer()
_EVENTS_SHOWN = 10


@app.command()
def explain(
    user: Annotated[str, Option(metavar="ID", help="Whose stored history to read.")],
    workspace: WorkspaceOption = Path(),
    time: Annotated[str | None, Option(help="Unix seconds or ISO 8601. Default: now.")] = None,
    version: ModelVersion = None,
    as_json: Json = False,
) -> None:
    """Show how the champion ranker uses time for one user."""
    from ...flows.serving.loading import explain
    from ..figures import describe_time

    found = explain(workspace, {"user_id": user, "time": time}, version)
    if as_json:
        print(found.model_dump_json())
        return
    say(f"For {user}, from ranker version {found.model_version}:", "bold")
    for line in describe_time(found.scales, found.mixture):
        say(line)
    if not found.events:
        say("This user has no stored history for the ranker to read.")
        return
    weighted = sorted(zip(found.attention[-1], found.events, strict=True), key=lambda e: -e[0])
    say(f"Of {len(weighted):,} events, these get the most attention:")
    show_table(
        ["attention", "when (UTC)", "item", "label", "title"],
        (
            [f"{share:.1%}", e.time[:16].replace("T", " "), e.item_id, e.label, e.title or ""]
            for share, e in weighted[:_EVENTS_SHOWN]
        ),
    )
