"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

WorkspaceOption = Annotated[Path, Option("--workspace", "-w", help="The workspace's folder.")]
Json = Annotated[bool, Option("--json", help="Print only JSON.")]
Reason = Annotated[str | None, Option(help="Kept in the ledger.")]
ModelVersion = Annotated[int | None, Option(help="Answer with this version, not the champion.")]
Port = Annotated[int, Option(min=0, max=65535)]
