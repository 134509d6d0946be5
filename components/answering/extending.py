"""Adding items to a stored model, with no training."""

import shutil
from pathlib import Path

import polars as pl

from ..content.items import Describer
from ..data.catalog import RECOMMENDABLE
from ..generator.model import Generator
from ..ranker.model import Ranker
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
    write_manifest(target, read_manifest(source))
    if len(new):
        _extend_model(source, target, new, known, text_cache)
    described = known.update(added.select(known.columns), on="item_id")
    pl.concat([described, new.select(known.columns)]).write_parquet(target / ITEMS)
    return len(added)


def _extend_model(
    source: Path, target: Path, new: pl.DataFrame, known: pl.DataFrame, text_cache: Path
) -> None:
    if read_manifest(source).kind == "generator":
        generator = Generator.load(source)
        vectors = generator.network.content.vectors
        content = Describer.load(source).describe(new, known, vectors, text_cache)
        generator.with_items(content).save(target)
    else:
        ranker, text = Ranker.load(source), None
        if ranker.schema.text_width:
            text = Describer.load(source).from_catalog(new, text_cache).vectors
        ranker.with_items(new, text, known).save(target)
