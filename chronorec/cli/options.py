"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Model = Literal["generator", "ranker"]
WorkspaceOption = Annotated[Path, Option("--workspace", "-w", help="The workspace's folder.")]
Json = Annotated[bool, Option("--json", help="Print only JSON.")]
Reason = Annotated[str | None, Option(help="Kept in the ledger.")]
