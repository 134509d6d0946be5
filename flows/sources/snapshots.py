"""Sources that are not files. The workspace keeps them as Parquet, which the stages can hash."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ...components.data.ids import as_text, is_forgotten
from ...components.data.reading.table import spelled_as
from ...components.data.settings import DatabaseSettings, DataSettings
from ...components.errors import ChronoRecError
from ...components.runtime.files import replacing

if TYPE_CHECKING:
    from ..workspace.folder import Workspace

FOLDER = "snapshots"
EVENTS, ITEMS = f"{FOLDER}/events", f"{FOLDER}/items.parquet"
_QUERIED = f"{EVENTS}/query.parquet"


def is_frame(source: object) -> bool:
    return type(source).__module__.partition(".")[0] in ("polars", "pandas")


def save_frame(frame: Any, file: Path) -> None:
    """A pandas index counts as columns if it has a name."""
    try:
        if isinstance(frame, pl.DataFrame | pl.LazyFrame):
            rows = frame.lazy().collect()
        else:
            rows = pl.from_pandas(frame.reset_index(drop=not any(frame.index.names)))
        _write(rows, file)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise ChronoRecError(
            f"The frame of {file.stem} cannot be saved: {error}. Give each column one type."
        ) from None


def save_queries(
    database: DatabaseSettings,
    root: Path,
    data: DataSettings | None = None,
    forgotten: Collection[str] = (),
) -> None:
    """Rows are sorted, so that the same rows in another order start no run."""
    from .database import fetch

    events = fetch(database.url, database.events_query)
    if data:
        events = _without(events, data, forgotten)
    in_order = data and data.tie_order == "file"
    _write(events if in_order else events.sort(pl.all()), root / _QUERIED)
    if database.items_query:
        _write(fetch(database.url, database.items_query).sort(pl.all()), root / ITEMS)


def renew_snapshots(workspace: "Workspace", database: DatabaseSettings) -> None:
    data, forgotten = workspace.params().data, workspace.ledger.feedback.forgotten()
    save_queries(database, workspace.root, data, forgotten)


def purge_snapshots(workspace: "Workspace", forgotten: Collection[str]) -> int:
    """Returns how many files were rewritten."""
    count = 0
    for file in (workspace.root / EVENTS).glob("*.parquet"):
        rows = pl.read_parquet(file, glob=False)
        if len(kept := _without(rows, workspace.params().data, forgotten)) < len(rows):
            _write(kept, file)
            count += 1
    return count


def _without(rows: pl.DataFrame, data: DataSettings, forgotten: Collection[str]) -> pl.DataFrame:
    column = spelled_as(data.user_col, rows.columns)
    return rows.filter(~is_forgotten(as_text(rows[column]), forgotten)) if column else rows


def _write(rows: pl.DataFrame, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as partial:
        rows.rechunk().write_parquet(partial)
