"""A split log: events grouped by user, the items that they index, and the cutoffs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from ..arrays import Bools, Ints, changes, mapped, run_starts
from ..settings import Settings
from .histories import Events, Queries
from .times import local_hours


class DatasetInfo(Settings):
    validation_start: int
    test_start: int
    timezone: str
    labelled: bool
    shuffled_ties: bool


@dataclass(frozen=True)
class Dataset:
    table: pl.DataFrame
    """user_id, item (a row of `items`), time, label and context. By user, then oldest first."""
    items: pl.DataFrame
    """item_id, title, text, attributes, whether the catalogue listed it, and RECOMMENDABLE."""
    info: DatasetInfo

    def before(self, cutoff: int) -> "Dataset":
        """What was known then: the earlier events, their items and the catalogue."""
        is_earlier = self.table["time"] < cutoff
        table = self.table if is_earlier.all() else self.table.filter(is_earlier)
        n_items = max(int(self.items["listed"].sum()), table["item"].to_numpy().max(initial=-1) + 1)
        return Dataset(table, self.items.head(n_items), self.info)

    @cached_property
    def events(self) -> Events:
        item, time, label = (
            mapped(self.table[name].to_numpy().astype(np.int64))
            for name in ("item", "time", "label")
        )
        return Events(item, time, mapped(local_hours(time, self.info.timezone)), label)

    @cached_property
    def user(self) -> Ints:
        """A number for each event's user."""
        return mapped(self.table["user_id"].rle_id().to_numpy().astype(np.int64))

    @property
    def newest_time(self) -> int:
        return int(self.events.time.max())

    def queries(self, *, same_time: bool) -> Queries:
        """A query for each event. `same_time` lets earlier rows of its timestamp be history."""
        events, new_user = self.events, changes(self.user)
        rows = np.arange(len(self.table))
        end = rows if same_time else run_starts(new_user | changes(events.time))
        return Queries(events, mapped(run_starts(new_user)), mapped(end), events.time, events.hour)

    def sample_since(self, cutoff: int, most: int, eligible: Bools | bool = True) -> Ints:
        """The rows from `cutoff` on: all of them, or the same `most` every time."""
        rows = np.flatnonzero((self.events.time >= cutoff) & eligible)
        return np.sort(np.random.default_rng(0).permutation(rows)[:most])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # One chunk, so that equal tables give equal bytes and DVC sees no change.
        self.table.rechunk().write_parquet(folder / "events.parquet")
        self.items.rechunk().write_parquet(folder / "items.parquet")
        (folder / "info.json").write_text(self.info.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(
            pl.read_parquet(folder / "events.parquet", glob=False),
            pl.read_parquet(folder / "items.parquet", glob=False),
            DatasetInfo.model_validate_json((folder / "info.json").read_bytes()),
        )
