"""From the ids and times in requests to the arrays that the models read."""

import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ..arrays import Ints
from ..data.catalog import ATTRIBUTE
from ..data.histories import Events, Queries
from ..data.times import SECOND, local_hours, to_micros
from .bundle import HISTORIES, ITEMS
from .request import Request


class Lookup:
    def __init__(self, folder: Path, timezone: str) -> None:
        self.timezone = timezone
        self.items = pl.read_parquet(folder / ITEMS, glob=False)
        self.item_ids: list[str] = self.items["item_id"].to_list()
        self.index = {item_id: number for number, item_id in enumerate(self.item_ids)}
        self.attributes = [
            name.removeprefix(ATTRIBUTE)
            for name in self.items.columns
            if name.startswith(ATTRIBUTE)
        ]
        self._histories = pl.read_parquet(folder / HISTORIES, glob=False)

    @cached_property
    def spans(self) -> dict[str, tuple[int, int]]:
        """Where each user's stored events begin and end."""
        runs = self._histories["user_id"].rle().struct.unnest()
        ends = runs["len"].cum_sum()
        return dict(zip(runs["value"], zip(ends - runs["len"], ends, strict=True), strict=True))

    @cached_property
    def _stored(self) -> Ints:
        """[item, time, label] for each stored event."""
        return self._histories.select("item", "time", "label").cast(pl.Int64).to_numpy()

    def known(self, item_ids: Iterable[str]) -> list[int]:
        """The numbers of those that have one."""
        return [self.index[item_id] for item_id in item_ids if item_id in self.index]

    def numbers(self, lists: Sequence[Sequence[str]]) -> Ints:
        """The items' numbers as [lists, longest], with -1 for unknown items and as padding."""
        numbers = np.full((len(lists), max(1, *map(len, lists))), -1)
        for row, item_ids in zip(numbers, lists, strict=True):
            row[: len(item_ids)] = [self.index.get(item_id, -1) for item_id in item_ids]
        return numbers

    def queries(self, requests: Sequence[Request], *, same_time: bool) -> Queries:
        """Events after a request's time are left out, and those at it unless `same_time`."""
        now = time.time()
        times = np.array([self._micros(now if r.time is None else r.time) for r in requests])
        histories = []
        for request, moment in zip(requests, times, strict=True):
            history = self._history(request)
            history = history[: history[:, 1].searchsorted(moment + same_time)]
            if request.basket:
                # The newest events that the model can see.
                chosen = [
                    (item, moment - (not same_time), 1) for item in self.known(request.basket)
                ]
                history = np.concatenate([history, np.array(chosen, np.int64).reshape(-1, 3)])
            histories.append(history)
        item, event_time, label = np.ascontiguousarray(np.concatenate(histories).T)
        lengths = np.array([len(history) for history in histories])
        events = Events(item, event_time, local_hours(event_time, self.timezone), label)
        end = lengths.cumsum()
        return Queries(events, end - lengths, end, times, local_hours(times, self.timezone))

    def _history(self, request: Request) -> Ints:
        if request.history is None:
            start, end = self.spans.get(request.user_id or "", (0, 0))
            return self._stored[start:end]
        rows = [
            (self.index.get(event.item_id, -1), self._micros(event.time), event.label)
            for event in request.history
        ]
        rows.sort(key=lambda row: row[1])
        return np.array(rows, dtype=np.int64).reshape(-1, 3)

    def _micros(self, moment: float | datetime) -> int:
        if isinstance(moment, float):
            return round(moment * SECOND)
        return to_micros(
            moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(self.timezone))
        )
