"""The model of an algorithm that gives each item one click rate, whoever asks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file

from ..algorithm import SETTINGS_FILE
from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..data.histories import Queries
from ..training.stored import save_tensors
from .click_model import ClickModel
from .schema import Schema

_RATES = "rates.safetensors"


class Rating(Protocol):
    """What is asked of such an algorithm. algorithms/counting.py explains it."""

    def rates(self, data: Dataset, *, training_only: bool = False) -> Floats: ...
    def model_dump_json(self, *, indent: int) -> str: ...


@dataclass(frozen=True)
class RateModel(ClickModel):
    rating: Rating
    rates: Floats
    """[items + 1]. The last is for any other item."""
    labelled: bool

    @property
    def schema(self) -> Schema:
        return Schema(labelled=self.labelled, attributes=[], context=[])

    @property
    def n_items(self) -> int:
        return len(self.rates) - 1

    def probabilities(self, queries: Queries, candidates: Ints, context: Ints) -> Floats:
        return self.rates[np.where(candidates < self.n_items, candidates, -1)]

    def with_counts_of(self, data: Dataset, traffic: Dataset | None = None) -> Self:
        return replace(self, rates=self.rating.rates(data))

    def with_counts_like(self, fresh: Self) -> Self:
        return fresh

    def with_items(self, new: pl.DataFrame, text: Floats | None, known: pl.DataFrame) -> Self:
        return replace(self, rates=np.pad(self.rates, (0, len(new)), "edge"))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SETTINGS_FILE).write_text(self.rating.model_dump_json(indent=2), encoding="utf-8")
        save_tensors({"rates": self.rates, "labelled": np.array([self.labelled])}, folder / _RATES)

    @classmethod
    def load(cls, rating: Rating, folder: Path) -> Self:
        stored = load_file(folder / _RATES)
        return cls(rating, stored["rates"], bool(stored["labelled"][0]))
