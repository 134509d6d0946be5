"""Progress bars for the stages that are running."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from ...flows.workspace.activity import Activity
from .console import out


@contextmanager
def showing_progress(activity: Activity) -> Iterator[None]:
    def bars() -> Table:
        table = Table.grid(padding=(0, 1))
        for stage, (description, share) in activity.running().items():
            bar = ProgressBar(None if share is None else 1, share or 0, width=24)
            table.add_row(f"  {stage:<30}", bar, description)
        if not table.rows:
            table.add_row(" ", ProgressBar(None, width=24))
        return table

    if not out.is_terminal:
        yield
        return
    with Live(console=out, get_renderable=bars, transient=True, refresh_per_second=5):
        yield
