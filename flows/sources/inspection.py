"""`inspect`, and the reading of a user's sources that `init` shares with it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from pydantic import BaseModel

from ...components.data.choosing import choose_settings
from ...components.data.event_rows import Example
from ...components.data.findings import Finding, findings_on, unlisted_share
from ...components.data.ingest import Ingested, ingest
from ...components.data.settings import DatabaseSettings, DataSettings
from ...components.data.split import split_global_time
from ...components.errors import ChronoRecError
from ..workspace.listing import new_params
from ..workspace.params import Params
from . import snapshots

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    Source: TypeAlias = str | PathLike[str] | pl.DataFrame | pl.LazyFrame | pd.DataFrame


_LARGE_UNLISTED_SHARE = 0.2


class UnlistedItemsError(ChronoRecError):
    """Only the user knows whether these items are withdrawn, or the catalogue is partial."""

    def __init__(self, found: str) -> None:
        super().__init__(
            f"{found} If they are not for sale, pass --catalog-only. To recommend them too, pass "
            "--recommend-unlisted. In Python, give recommend_unlisted=False or True."
        )
        self.found = found


class Inspection(BaseModel):
    events: int
    users: int
    items: int
    first_time: str
    last_time: str
    items_not_in_catalog: int
    events_not_in_catalog: int
    left_out: dict[str, int]
    examples: dict[str, list[Example]]
    settings: DataSettings
    findings: list[Finding]


class Read(NamedTuple):
    params: Params
    log: Ingested
    columns: list[str]

    def require_choice_on_unlisted(self) -> None:
        is_large = self.log.unlisted_events >= _LARGE_UNLISTED_SHARE * len(self.log.events)
        if is_large and "recommend_unlisted" not in self.params.data.model_fields_set:
            raise UnlistedItemsError(unlisted_share(self.log))

    def split(self) -> None:
        """Raises if there is too little data."""
        split_global_time(self.log.events, self.log.catalog, self.params.data, self.params.split)

    def inspection(self, *problems: Finding) -> Inspection:
        data = self.params.data
        findings = [*problems, *findings_on(self.log, data, self.columns)]
        more = {"examples": self.log.examples, "settings": data, "findings": findings}
        unlisted = {"events_not_in_catalog": self.log.unlisted_events}
        return Inspection.model_validate(self.log.summary() | unlisted | more)


def inspect(
    events: "Source | Sequence[Source] | None" = None, items: "Source | None" = None, **data: Any
) -> Inspection:
    """What `init` would read with the same arguments, and what is wrong with it."""
    with TemporaryDirectory() as scratch:
        read = read_sources(Path(scratch).resolve(), events, items, data)
    try:
        read.split()
    except ChronoRecError as error:
        count = len(read.log.events)
        return read.inspection(Finding(kind="cannot train", count=count, text=str(error)))
    return read.inspection()


def read_sources(
    root: Path,
    events: "Source | Sequence[Source] | None",
    items: "Source | None",
    data: dict[str, Any],
) -> Read:
    """Frames and queries' results are saved under `root`. Relative settings start there."""
    data = dict(data)
    if (data.get("database") is None) == (events is None):
        raise ChronoRecError("Give either event files, or --database with --query.")
    if events is None:
        data |= _from_database(root, data)
    else:
        is_one = isinstance(events, str | PathLike) or snapshots.is_frame(events)
        sources: Any = [events] if is_one else events
        names = (
            _stored(one, root, snapshots.EVENTS, f"frame-{n}.parquet")
            for n, one in enumerate(sources, 1)
        )
        if not data.setdefault("events", list(dict.fromkeys(names))):
            raise ChronoRecError("No event file was given.")
    if items is not None:
        data["items"] = (
            data["events"][0] if items is events else _stored(items, root, snapshots.ITEMS)
        )
    chosen, columns = choose_settings(data, root)
    params = new_params(chosen)
    return Read(params, ingest(params.data, root, params.seed), columns)


def _from_database(root: Path, data: dict[str, Any]) -> dict[str, Any]:
    from .database import storable

    if not (query := data.pop("query", None)):
        raise ChronoRecError("--database needs a --query that selects the events.")
    url, items_query = storable(data["database"]), data.pop("items_query", None)
    database = DatabaseSettings(url=url, events_query=query, items_query=items_query)
    snapshots.save_queries(database, root)
    items = {"items": snapshots.ITEMS} if items_query else {}
    return {"database": database, "events": [snapshots.EVENTS]} | items


def _stored(source: Any, root: Path, snapshot: str, file_name: str = "") -> str:
    """Relative for a file inside the workspace, so that the two can move together."""
    if snapshots.is_frame(source):
        snapshots.save_frame(source, root / snapshot / file_name)
        return snapshot
    if "://" in str(source):
        raise ChronoRecError("Files must be local. For a database, pass --database and --query.")
    # The file's own name is not resolved: a link such as latest.csv should be followed each run.
    path = Path(source).parent.resolve() / Path(source).name
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
