"""Adding items to a stored model, with no training."""

import shutil
from pathlib import Path

import polars as pl

from ..data.catalog import RECOMMENDABLE
from ..roles import ROLES
from .bundle import ITEMS, read_manifest, write_manifest


def extend_bundle(source: Path, target: Path, catalog: pl.DataFrame, text_cache: Path) -> int:
    """Write a copy that knows the catalogue's new items, if it has any, and return how many.

    One that the model knew only from events becomes recommendable, with its title and attributes.
    """
    known = pl.read_parquet(source / ITEMS, glob=False)
    listed = known.filter(known.get_column(RECOMMENDABLE, default=pl.Series([True])))
    added = catalog.join(listed, on="item_id", how="anti", maintain_order="left")
    if added.is_empty():
        return 0
    # The model may have been trained with attributes that the settings no longer name.
    added = added.with_columns(pl.lit(True).alias(RECOMMENDABLE))
    added = pl.concat([known.clear(), added], how="diagonal")
    new = added.join(known, on="item_id", how="anti", maintain_order="left")
    shutil.copytree(source, target)
    manifest = read_manifest(source)
    write_manifest(target, manifest)
    if len(new):
        ROLES[manifest.kind].extend(source, new, known, text_cache).save(target)
    described = known.update(added.select(known.columns), on="item_id")
    pl.concat([described, new.select(known.columns)]).write_parquet(target / ITEMS)
    return len(added)
