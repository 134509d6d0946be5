"""Adding items to a stored model, with no training."""

import shutil
from pathlib import Path

import polars as pl

from ..codebook.content import Describer
from ..generator.model import Generator
from ..ranker.model import Ranker
from .bundle import ITEMS, read_manifest, write_manifest


def extend_bundle(source: Path, target: Path, catalog: pl.DataFrame, text_cache: Path) -> int:
    """Write a copy that knows the catalogue's new items, if it has any, and return how many."""
    known = pl.read_parquet(source / ITEMS, glob=False)
    new = catalog.join(known, on="item_id", how="anti", maintain_order="left")
    if new.is_empty():
        return 0
    # The model may have been trained with attributes that the settings no longer name.
    new = pl.concat([known.clear(), new], how="diagonal")
    shutil.copytree(source, target)
    manifest = read_manifest(source)
    write_manifest(target, manifest)
    if manifest.kind == "generator":
        generator = Generator.load(source)
        vectors = generator.network.content.vectors
        content = Describer.load(source).describe(new, known, vectors, text_cache)
        generator.with_items(content).save(target)
    else:
        ranker, text = Ranker.load(source), None
        if ranker.schema.text_width:
            text = Describer.load(source).from_catalog(new, text_cache).vectors
        ranker.with_items(new, text, known).save(target)
    pl.concat([known, new.select(known.columns)]).write_parquet(target / ITEMS)
    return len(new)
