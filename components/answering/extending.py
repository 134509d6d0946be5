"""Adding items to a stored model, with no training."""

import shutil
from pathlib import Path

import polars as pl

from ..codebook.content import Describer
from ..generator.model import Generator
from ..ranker.model import Ranker
from .bundle import ITEMS, read_manifest


def extend_bundle(source: Path, target: Path, catalog: pl.DataFrame, text_cache: Path) -> int:
    """Write a copy that knows the catalogue's new items, if it has any, and return how many."""
    known = pl.read_parquet(source / ITEMS, glob=False)
    new = catalog.join(known, on="item_id", how="anti", maintain_order="left")
    if new.is_empty():
        return 0
    # The model may have been trained with attributes that the settings no longer name.
    new = pl.concat([known.clear(), new], how="diagonal")
    shutil.copytree(source, target)
    if read_manifest(source).kind == "generator":
        generator = Generator.load(source)
        vectors = generator.network.content.vectors
        content = Describer.load(source).describe(new, known, vectors, text_cache)
        generator.with_items(content).save(target)
    else:
        Ranker.load(source).with_items(new, known).save(target)
    pl.concat([known, new.select(known.columns)]).write_parquet(target / ITEMS)
    return len(new)
