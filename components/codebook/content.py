"""What is known of items apart from their events, and how to work it out for new ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from ..arrays import Floats, Ints
from ..data.catalog import VECTOR
from ..data.dataset import Dataset
from ..errors import ChronoRecError
from ..settings import Settings
from .settings import EmbedSettings
from .text import embed_texts
from .vectors import fit_half_whitening, unit, vectors_by_attributes, vectors_without_text
from .words import Lexicon

GIVEN = "the catalogue's vectors"
"""In place of a text model's name."""


class Content(NamedTuple):
    vectors: Floats
    """[items, width], of unit length, or 0 where nothing is known."""
    terms: Ints
    """[items, most], as is `term_weights`."""
    term_weights: Floats

    def blank(self, n_items: int) -> "Content":
        """For items of which nothing is known."""
        return Content(*(np.zeros((n_items, part.shape[1]), part.dtype) for part in self))  # type: ignore[arg-type]

    def save(self, folder: Path) -> None:
        save_file(self._asdict(), folder / "content.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_file(folder / "content.safetensors"))


class _Stored(Settings):
    model: str | None
    lexicon: Lexicon


@dataclass(frozen=True)
class Describer:
    """The frozen way from an item's catalogue row to its content."""

    model: str | None
    """A text model, GIVEN, or None if the catalogue had neither text nor vectors."""
    lexicon: Lexicon
    mean: Floats
    projection: Floats

    def from_catalog(self, items: pl.DataFrame, cache: Path) -> Content:
        vectors = np.zeros((len(items), self.projection.shape[1]), dtype=np.float32)
        source = items.get_column(VECTOR if self.model == GIVEN else "text", default=pl.Series())
        if self.model and source.count():
            embedded, _ = _embed(source, self.model, cache)
            if embedded.shape[1] != len(self.mean):
                raise ChronoRecError(
                    f"The new vectors have {embedded.shape[1]} numbers, and the model's have "
                    f"{len(self.mean)}."
                )
            vectors[source.is_not_null().to_numpy()] = unit(
                (embedded - self.mean) @ self.projection
            )
        return Content(vectors, *self.lexicon.encode(items["text"]))

    def describe(
        self, new: pl.DataFrame, known: pl.DataFrame, vectors: Floats, cache: Path
    ) -> Content:
        """Of `new` items. Without text, they are placed among the `known` by their attributes."""
        content = self.from_catalog(new, cache)
        if self.model:
            return content
        return content._replace(vectors=vectors_by_attributes(new, known, vectors))

    def save(self, folder: Path) -> None:
        stored = _Stored(model=self.model, lexicon=self.lexicon).model_dump_json()
        (folder / "describer.json").write_text(stored, encoding="utf-8")
        arrays = {"mean": self.mean, "projection": np.ascontiguousarray(self.projection)}
        save_file(arrays, folder / "describer.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = _Stored.model_validate_json((folder / "describer.json").read_bytes())
        return cls(stored.model, stored.lexicon, **load_file(folder / "describer.safetensors"))


def describe_items(
    train: Dataset, settings: EmbedSettings, cache: Path
) -> tuple[Content, Describer, int]:
    """The items' content, the way to more, and how many texts had to be embedded."""
    texts, is_given = train.items["text"], VECTOR in train.items.columns
    source, model = (train.items[VECTOR], GIVEN) if is_given else (texts, settings.model)
    if source.drop_nulls().n_unique() < 3:
        vectors, lexicon = (
            vectors_without_text(train, settings.width),
            Lexicon(terms=[], weights=[]),
        )
        describer = Describer(None, lexicon, np.zeros(1), np.zeros((1, vectors.shape[1])))
        return Content(vectors, *lexicon.encode(texts)), describer, 0
    embedded, n_new = _embed(source, model, cache)
    whitening = fit_half_whitening(embedded, settings.width)
    describer = Describer(model, Lexicon.fit(texts), *whitening)
    return describer.from_catalog(train.items, cache), describer, n_new


def _embed(source: pl.Series, model: str, cache: Path) -> tuple[Floats, int]:
    """For the items that have a text or a vector."""
    present = source.drop_nulls()
    if model == GIVEN:
        return unit(present.list.to_array(len(present[0])).to_numpy()), 0
    return embed_texts(present, model, cache)
