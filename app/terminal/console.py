"""Printing. Users' text is never read as markup."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from pydantic import BaseModel

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)
if not out.is_terminal:
    out.width = 120  # a log file has no edge to wrap at


def plain(text: object) -> str:
    """Without the control characters by which a title could drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text))


def say(text: str = "", style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def print_json(records: Iterable["BaseModel"]) -> None:
    print(json.dumps([record.model_dump(mode="json") for record in records]))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], bold: int = 0) -> None:
    """The first `bold` rows stand out."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(name, overflow="fold")
    for number, row in enumerate(rows):
        table.add_row(*(Text(plain(cell)) for cell in row), style="bold" if number < bold else None)
    out.print(table)


def command(words: str, workspace: Path) -> str:
    """A command that the user can paste."""
    here = workspace.resolve() == Path.cwd()
    return f"chronorec {words}" + ("" if here else f" -w {shlex.quote(str(workspace))}")
