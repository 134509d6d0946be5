"""Bounding any one user's weight in a log, by leaving out rows.

A group of rows with more than its cap keeps at most cap * cap / n of them. A person just over
the cap loses little, and a crawler far over it keeps next to nothing.
"""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ..arrays import Bools, Floats, Ints, changes
from .times import DAY

_MULTIPLE = 3
_USER_FLOOR, _DAY_FLOOR, _ITEM_FLOOR = 50, 30, 10
_OUTLIERS, _USERS_AN_OUTLIER = 5, 10_000


def busy_level(sizes: Ints, n_users: int) -> int:
    """The largest of the users' sizes, once the few largest are set aside. Any not given are 0."""
    set_aside = min(max(_OUTLIERS, n_users // _USERS_AN_OUTLIER), n_users // 2)
    return int(np.sort(sizes)[-1 - set_aside]) if set_aside < len(sizes) else 0


class _Groups(NamedTuple):
    """Only those that are large enough to be over a cap or to set one."""

    rows: Ints
    """Group by group, with each user's groups together."""
    starts: Ints
    user_starts: Ints
    """Each user's first group."""
    floor: int

    @classmethod
    def of(cls, rows: Ints, key: Ints, user: Ints, floor: int) -> Self:
        """`key` has a run of equal values for each group of `rows`."""
        sizes = np.diff(np.flatnonzero(changes(key)), append=len(key))
        is_large = sizes * _MULTIPLE > floor
        rows, sizes = rows[is_large.repeat(sizes)], sizes[is_large]
        starts = sizes.cumsum() - sizes
        return cls(rows, starts, np.flatnonzero(changes(user[rows[starts]])), floor)

    def shares(self, counted: Bools, n_users: int) -> Floats:
        """How much of each group may stay, going by its `counted` rows."""
        sizes = np.add.reduceat(counted[self.rows], self.starts, dtype=np.int64)
        # One size a user, or a crawler's many days would set the cap for days.
        level = busy_level(np.maximum.reduceat(sizes, self.user_starts), n_users)
        cap = max(self.floor, _MULTIPLE * level)
        return np.asarray((cap / sizes.clip(min=cap)) ** 2)


class Thinning:
    """Of user_id, item_id, time and label, oldest first."""

    def __init__(self, events: pl.DataFrame) -> None:
        self.events, self.time = events, events["time"].to_numpy()
        self.clicked = events["label"].to_numpy() == 1
        user = _numbered(events["user_id"])
        # A stable order, several times quicker than argsort's.
        self.by_user: Ints = np.sort(user << 32 | np.arange(len(user))) & 0xFFFFFFFF
        rows = self.by_user
        new_user = changes(user[rows])
        self.firsts = rows[new_user]
        day: Ints = np.cumsum(new_user | changes(self.time[rows] // DAY), dtype=np.int64)
        # Among one user's items of one day, 31 bits are enough to tell them apart.
        item = (events["item_id"].hash().to_numpy() >> 33).astype(np.int64)
        item_day = day << 31 | item[rows]
        order = np.argsort(item_day, kind="stable")
        groupings = (
            _Groups.of(rows, user[rows], user, _USER_FLOOR),
            _Groups.of(rows, day, user, _DAY_FLOOR),
            _Groups.of(rows[order], item_day[order], user, _ITEM_FLOOR),
        )
        self.groupings = [groups for groups in groupings if len(groups.rows)]

    def over_cap(self) -> Bools:
        """The rows of every group that is over its cap."""
        over = np.zeros(len(self.time), dtype=bool)
        for heavy in self._heavy(np.ones_like(over)):
            over[heavy["row"]] = True
        return over

    def kept(self, before: int | None = None) -> Bools:
        """Of the rows before a time, judged by those rows alone."""
        known = np.ones(len(self.time), dtype=bool) if before is None else self.time < before
        kept = known.copy()
        for heavy in self._heavy(known):
            # Rows of one time draw the same lot, so a basket stays or goes as a whole.
            lots = self.events.select("user_id", "time")[heavy["row"]].hash_rows(0)
            place = pl.col("lot").rank("max") / pl.len()
            unlucky = heavy.with_columns(lot=lots).filter(place.over("group") > pl.col("share"))
            kept[unlucky["row"]] = False
        return kept

    def _heavy(self, known: Bools) -> list[pl.DataFrame]:
        """For each grouping: the known rows of its groups that are over the cap."""
        n_users = int(known[self.firsts].sum())
        # Clicks have caps of their own, or a crawler's would hide among others' impressions.
        counted = [known] if self.clicked.all() else [known, known & self.clicked]
        found = []
        for groups in self.groupings:
            shares = np.min([groups.shares(rows, n_users) for rows in counted], axis=0)
            if (is_over := shares < 1).any():
                sizes = np.diff(groups.starts, append=len(groups.rows))
                rows, group = groups.rows[is_over.repeat(sizes)], np.flatnonzero(is_over)
                group = group.repeat(sizes[is_over])
                heavy = pl.DataFrame({"row": rows, "group": group, "share": shares[group]})
                found.append(heavy.filter(known[rows]))
        return found


def _numbered(user_ids: pl.Series) -> Ints:
    """In order of id. Hashes are quicker to match than text, and 64 bits tell users apart."""
    hashes = user_ids.hash()
    in_order = user_ids[hashes.arg_unique()].sort().hash()
    return hashes.replace_strict(in_order, np.arange(len(in_order))).to_numpy()
