"""What the model of every ranker algorithm is."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

import polars as pl

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..data.histories import Queries
from .schema import Schema


class ClickModel(ABC):
    @property
    @abstractmethod
    def schema(self) -> Schema: ...

    @property
    @abstractmethod
    def n_items(self) -> int: ...

    @abstractmethod
    def probabilities(self, queries: Queries, candidates: Ints, context: Ints) -> Floats:
        """For `candidates` [queries, n]. An item of -1 is unknown."""

    @abstractmethod
    def with_counts_of(self, data: Dataset, traffic: Dataset | None = None) -> "ClickModel":
        """The same weights, with the items and rates of `data`, and its bursts or `traffic`'s."""

    @abstractmethod
    def with_counts_like(self, fresh: Self) -> "ClickModel":
        """The same weights, with the items and counts of its refreshed copy."""

    @abstractmethod
    def with_items(
        self, new: pl.DataFrame, text: Floats | None, known: pl.DataFrame
    ) -> "ClickModel":
        """A copy that also knows the `new` items, by their attributes and text vectors."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @property
    def reads_text(self) -> bool:
        return bool(self.schema.text_width)

    @property
    def history_length(self) -> int:
        """Of the request that its latency is timed on."""
        return 1

    @property
    def is_light(self) -> bool:
        """Whether one request takes only milliseconds."""
        return True

    def readable(self, queries: Queries) -> Queries:
        """With only the events that it reads."""
        return queries
