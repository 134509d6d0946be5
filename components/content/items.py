"""What is known of items apart from their events, and how to work it out for new ones."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file

from ..arrays import Floats, Ints
from ..codebook.settings import EmbedSettings
from ..data.catalog import VECTOR
from ..data.dataset import Dataset
from ..errors import ChronoRecError
from ..settings import Settings
from ..training.stored import save_tensors
from .languages import choose_model
from .spelling import share_unread, with_spelling
from .text import Device, embed_texts
from .vectors import (
    fit_half_whitening,
    random_vectors,
    share_alike,
    unit,
    vectors_by_attributes,
    vectors_without_text,
)
from .words import Lexicon

GIVEN = "the catalogue's vectors"
"""In place of a text model's name."""
_LEAST_DESCRIBED = 0.1
_MOST_ALIKE = 0.2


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
        save_tensors(self._asdict(), folder / "content.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_file(folder / "content.safetensors"))


class _Stored(Settings):
    model: str | None
    lexicon: Lexicon
    guarded: bool = False


@dataclass(frozen=True)
class Describer:
    """The frozen way from an item's catalogue row to its content."""

    model: str | None
    """A text model, GIVEN, or None if no text or vectors told the catalogue's items apart."""
    lexicon: Lexicon
    mean: Floats
    projection: Floats
    guarded: bool = True
    """Spells out text that the model cannot read, and skips vectors of 0. Older versions do not."""
    note: str = ""
    """For the run's log, where the source is not the one that was asked for. It is not stored."""

    def from_catalog(self, items: pl.DataFrame, cache: Path) -> Content:
        vectors = np.zeros((len(items), self.projection.shape[1]), dtype=np.float32)
        source = _source(items, self.model, self.guarded)
        if self.model and source.count():
            embedded, _ = _embed(source, self.model, cache, "cpu")
            if embedded.shape[1] != len(self.mean):
                raise ChronoRecError(
                    f"The new vectors have {embedded.shape[1]} numbers, and the model's have "
                    f"{len(self.mean)}."
                )
            found = unit((embedded - self.mean) @ self.projection)
            if self.guarded and self.model != GIVEN:
                texts = source.drop_nulls()
                found = with_spelling(found, texts, share_unread(texts, self.model))
            vectors[source.is_not_null().to_numpy()] = found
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
        stored = _Stored(model=self.model, lexicon=self.lexicon, guarded=self.guarded)
        (folder / "describer.json").write_text(stored.model_dump_json(), encoding="utf-8")
        arrays = {"mean": self.mean, "projection": np.ascontiguousarray(self.projection)}
        save_tensors(arrays, folder / "describer.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = _Stored.model_validate_json((folder / "describer.json").read_bytes())
        arrays = load_file(folder / "describer.safetensors")
        return cls(
            stored.model, stored.lexicon, arrays["mean"], arrays["projection"], stored.guarded
        )


def describe_items(
    train: Dataset, settings: EmbedSettings, cache: Path, device: Device = "auto"
) -> tuple[Content, Describer, int]:
    """The items' content, the way to more, and how many texts had to be embedded.

    The vectors come from the first source that tells items apart: the catalogue's own, its text,
    attributes and co-occurrence, or chance.
    """
    items, lexicon = train.items, Lexicon.fit(train.items["text"])
    n_new, faults = 0, list[str]()
    models = [GIVEN] * (VECTOR in items.columns)
    models += [choose_model(items["text"], settings.model)] * bool(items["text"].count())
    for model in models:
        source, name = _source(items, model), model if model == GIVEN else f"the texts by {model}"
        if fault := _too_few(source, items["listed"]):
            faults.append(f"{name} {fault}")
            continue
        embedded, n_new = _embed(source, model, cache, device)
        describer = Describer(model, lexicon, *fit_half_whitening(embedded, settings.width))
        if describer.projection.size:
            content = describer.from_catalog(items, cache)
            # Items that share a text are rightly alike.
            judged = slice(None) if model == GIVEN else source.arg_unique().to_numpy()
            if _tell_apart(content.vectors[judged]):
                notes = [_instead(name, faults), _on_language(source, model, settings.model)]
                return content, replace(describer, note="; ".join(filter(None, notes))), n_new
        faults.append(f"{name} cannot tell items apart")

    vectors, name = vectors_without_text(train, settings.width), "attributes and co-occurrence"
    if not _tell_apart(vectors):
        faults.append(f"{name} cannot tell items apart")
        vectors, name = random_vectors(len(items), settings.width), "random vectors"
    note = _instead(name, faults)
    describer = Describer(None, lexicon, np.zeros(1), np.zeros((1, vectors.shape[1])), note=note)
    return Content(vectors, *lexicon.encode(items["text"])), describer, n_new


def _source(items: pl.DataFrame, model: str | None, guarded: bool = True) -> pl.Series:
    """Each item's text or vector, or null."""
    source = items.get_column(VECTOR if model == GIVEN else "text", default=pl.Series())
    if guarded and model == GIVEN and source.count():
        is_set = (source.list.min() != 0) | (source.list.max() != 0)
        return pl.select(pl.when(is_set).then(source)).to_series().alias(VECTOR)
    return source


def _too_few(source: pl.Series, listed: pl.Series) -> str | None:
    if source.count() < _LEAST_DESCRIBED * int(listed.sum()):
        return f"cover only {source.count():,} of {listed.sum():,} items"
    return "have fewer than 3 values" if source.drop_nulls().n_unique() < 3 else None


def _tell_apart(vectors: Floats) -> bool:
    return share_alike(vectors, cosine=0.99) <= _MOST_ALIKE


def _instead(used: str, faults: list[str]) -> str:
    return f"using {used}, since {' and '.join(faults)}" if faults else ""


def _on_language(source: pl.Series, model: str, named: str) -> str:
    if model == GIVEN:
        return ""
    if model != named:
        return f"using {model}, since many texts are not in English"
    count = (share_unread(source.drop_nulls(), model) > 0.5).sum()
    return f"{count:,} placed by spelling, since {model} cannot read them" if count else ""


def _embed(source: pl.Series, model: str, cache: Path, device: Device) -> tuple[Floats, int]:
    """For the items that have a text or a vector."""
    present = source.drop_nulls()
    if model == GIVEN:
        return unit(present.list.to_array(len(present[0])).to_numpy()), 0
    return embed_texts(present, model, cache, device)
