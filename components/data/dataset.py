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
from .thinning import busy_level
from .times import local_hours

_USERS_SHARE, _USERS_FLOOR = 0.02, 10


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
    thinned: pl.DataFrame | None = None
    """The rows that are for stored histories only. `place` is the row of `table` after each."""

    def whole_table(self) -> pl.DataFrame:
        if self.thinned is None:
            return self.table
        kept = self.table.with_columns(place=pl.int_range(pl.len()))
        return pl.concat([self.thinned, kept]).sort("place", maintain_order=True).drop("place")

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

    def sample_since(
        self, cutoff: int, most: int, eligible: Bools | bool = True, apart: Bools | None = None
    ) -> Ints:
        """The rows from `cutoff` on: all of them, or the same `most` every time.

        No user has more than a small share of them, among the rows marked `apart` or the others.
        """
        rows = np.flatnonzero((self.events.time >= cutoff) & eligible)
        n_users = int(changes(self.user[rows]).sum())
        rows = np.random.default_rng(0).permutation(rows)
        is_apart = np.zeros(len(rows), dtype=bool) if apart is None else apart[rows]
        chosen = np.ones(len(rows), dtype=bool)
        for part in (is_apart, ~is_apart):
            chosen[part] = _within_share(self.user[rows[part]], n_users)
        return np.sort(rows[chosen][:most])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # One chunk, so that equal tables give equal bytes and DVC sees no change.
        self.table.rechunk().write_parquet(folder / "events.parquet")
        self.items.rechunk().write_parquet(folder / "items.parquet")
        (folder / "thinned.parquet").unlink(missing_ok=True)
        if self.thinned is not None:
            self.thinned.rechunk().write_parquet(folder / "thinned.parquet")
        (folder / "info.json").write_text(self.info.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        thinned = folder / "thinned.parquet"
        return cls(
            pl.read_parquet(folder / "events.parquet", glob=False),
            pl.read_parquet(folder / "items.parquet", glob=False),
            DatasetInfo.model_validate_json((folder / "info.json").read_bytes()),
            pl.read_parquet(thinned, glob=False) if thinned.exists() else None,
        )


def _within_share(user: Ints, n_users: int) -> Bools:
    """Marks each user's first rows, up to the cap."""
    level = busy_level(np.bincount(user), n_users)
    cap = max(_USERS_FLOOR, _USERS_SHARE * len(user), level)
    earlier = pl.DataFrame({"user": user}).select(pl.int_range(pl.len()).over("user"))
    return (earlier.to_series() < int(cap)).to_numpy()
