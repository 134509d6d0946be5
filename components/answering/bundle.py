"""A model's folder: its own files, the item ids, and each user's history."""

from pathlib import Path

import polars as pl
import polars.selectors as cs
from pydantic import BaseModel

from ..data.catalog import VECTOR
from ..data.dataset import Dataset
from ..data.settings import CONTEXT
from ..errors import ChronoRecError
from ..evaluation.report import Estimate
from ..kinds import Kind

FORMAT = 4
MANIFEST, ITEMS, HISTORIES = "bundle.json", "items.parquet", "histories.parquet"
REFRESH = "refresh.parquet"
"""How the refreshed and the evaluation weights did on the test window. Users are only numbers."""


class Manifest(BaseModel):
    format: int = FORMAT
    kind: Kind
    timezone: str
    trained_through: int
    labelled: bool = True
    refresh_gain: Estimate | None = None
    """Formats 2 and 3 stored this in place of the refresh's outcomes."""


def write_bundle(folder: Path, kind: Kind, data: Dataset, *, impressions: bool) -> Manifest:
    """Add what a model, saved in `folder`, needs in order to answer requests."""
    manifest = Manifest(
        kind=kind,
        timezone=data.info.timezone,
        trained_through=data.newest_time,
        labelled=data.info.labelled,
    )
    write_manifest(folder, manifest)
    data.items.drop("text", "listed", VECTOR, strict=False).rechunk().write_parquet(folder / ITEMS)
    events = data.whole_table().select("user_id", "item", "time", "label", cs.starts_with(CONTEXT))
    if not impressions:
        events = events.filter(pl.col("label") == 1).drop(cs.starts_with(CONTEXT))
    events.rechunk().write_parquet(folder / HISTORIES)
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """As the current format, which is what a model is saved in."""
    current = manifest.model_copy(update={"format": FORMAT})
    (folder / MANIFEST).write_text(current.model_dump_json(indent=2), encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    if manifest.format > FORMAT:
        raise ChronoRecError(
            f"The model in {folder} has format {manifest.format}, and this release reads up to "
            f"{FORMAT}. Upgrade ChronoRec."
        )
    return manifest
