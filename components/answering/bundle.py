"""A model's folder: its own files, the item ids, and each user's history."""

from pathlib import Path

import polars as pl
from pydantic import BaseModel

from ..data.dataset import Dataset
from ..errors import ChronoRecError
from ..kinds import Kind

FORMAT = 1
MANIFEST, ITEMS, HISTORIES = "bundle.json", "items.parquet", "histories.parquet"


class Manifest(BaseModel):
    format: int = FORMAT
    kind: Kind
    timezone: str
    trained_through: int


def write_bundle(folder: Path, kind: Kind, data: Dataset) -> Manifest:
    """Add what a model, saved in `folder`, needs in order to answer requests."""
    manifest = Manifest(kind=kind, timezone=data.info.timezone, trained_through=data.newest_time)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    data.items.drop("text", "listed").rechunk().write_parquet(folder / ITEMS)
    events = data.table.filter(pl.col("label") == 1) if kind == "generator" else data.table
    events.select("user_id", "item", "time", "label").rechunk().write_parquet(folder / HISTORIES)
    return manifest


def read_manifest(folder: Path) -> Manifest:
    manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    if manifest.format > FORMAT:
        raise ChronoRecError(
            f"The model in {folder} has format {manifest.format}, and this release reads up to "
            f"{FORMAT}. Upgrade ChronoRec."
        )
    return manifest
