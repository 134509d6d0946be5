"""From the ids and times in requests to the arrays that the models read."""

import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from ..arrays import Ints
from ..data.catalog import ATTRIBUTE
from ..data.feedback import Feedback, to_rows
from ..data.histories import Events, Queries
from ..data.ids import PLACEHOLDERS
from ..data.matching import match_history
from ..data.rounding import Rounding
from ..data.settings import CONTEXT
from ..data.stamps import Stamps
from ..data.times import local_hours
from ..data.vocabulary import Vocabulary, encode_columns
from .bundle import HISTORIES, ITEMS, Manifest
from .live import Live
from .request import Request, in_micros

Context = Mapping[str, str | None]
_NO_CONTEXT = -1


class Lookup:
    def __init__(
        self, folder: Path, manifest: Manifest, live: Live, context: Sequence[Vocabulary] = ()
    ) -> None:
        self.timezone, self.labelled = manifest.timezone, manifest.labelled
        self.live, self.context = live, list(context)
        self.items = pl.read_parquet(folder / ITEMS, glob=False)
        self.item_ids: list[str] = self.items["item_id"].to_list()
        self.index = {item_id: number for number, item_id in enumerate(self.item_ids)}
        self.attributes = [
            name.removeprefix(ATTRIBUTE)
            for name in self.items.columns
            if name.startswith(ATTRIBUTE)
        ]
        # An earlier release may have trained on placeholder ids.
        unset = pl.col("user_id").is_in(list(PLACEHOLDERS))
        unset |= pl.col("item").is_in(self.known(PLACEHOLDERS))
        self._histories = pl.read_parquet(folder / HISTORIES, glob=False).filter(~unset)
        self._rounding = Rounding.of_newest(self._histories["time"].to_numpy())

    @cached_property
    def spans(self) -> dict[str, tuple[int, int]]:
        """Where each user's stored events begin and end."""
        runs = self._histories["user_id"].rle().struct.unnest()
        ends = runs["len"].cum_sum()
        return dict(zip(runs["value"], zip(ends - runs["len"], ends, strict=True), strict=True))

    @cached_property
    def _stored(self) -> Ints:
        """[item, time, label, the row of its context] for each stored event."""
        columns = self._histories.select(
            "item", "time", "label", pl.int_range(pl.len()).alias("row")
        )
        return columns.cast(pl.Int64).to_numpy()

    @cached_property
    def _stored_context(self) -> Ints:
        """The stored events' codes, and a last row for none. Format 1 stored no context."""
        columns = pl.DataFrame(schema=self._context_schema)
        table = pl.concat([columns, self._histories], how="diagonal")
        return np.pad(encode_columns(table, self.context, len(table)), ((0, 1), (0, 0)))

    @property
    def _context_schema(self) -> dict[str, type[pl.String]]:
        return {vocabulary.column: pl.String for vocabulary in self.context}

    def context_codes(self, contexts: Sequence[Context | None]) -> Ints:
        """[contexts, context columns]"""
        columns = {
            column: [(context or {}).get(column.removeprefix(CONTEXT)) for context in contexts]
            for column in self._context_schema
        }
        table = pl.DataFrame(columns, self._context_schema)
        return encode_columns(table, self.context, len(contexts))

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
        times = np.array(
            [in_micros(now if r.time is None else r.time, self.timezone) for r in requests]
        )
        histories = []
        given: list[Context] = []
        fed = self.live.feedback({r.user_id for r in requests if r.user_id and r.history is None})
        for request, moment in zip(requests, times, strict=True):
            if request.history is None:
                user = request.user_id or ""
                history = self._known_history(user, fed.get(user, []), given)
            else:
                history = self._given_history(request, given)
            history = history[: history[:, 1].searchsorted(moment + same_time)]
            if request.basket:
                # The newest events that the model can see.
                basket, just_now = self.known(request.basket), moment - (not same_time)
                chosen = [(item, just_now, 1, _NO_CONTEXT) for item in basket]
                history = np.concatenate([history, np.array(chosen, np.int64).reshape(-1, 4)])
            histories.append(history)
        item, event_time, label, source = np.ascontiguousarray(np.concatenate(histories).T)
        context = None
        if self.context:
            context = self._stored_context[source.clip(min=_NO_CONTEXT)]
            if given:
                own = source < _NO_CONTEXT
                context[own] = self.context_codes(given)[_NO_CONTEXT - 1 - source[own]]
        lengths = np.array([len(history) for history in histories])
        events = Events(item, event_time, local_hours(event_time, self.timezone), label, context)
        end = lengths.cumsum()
        return Queries(events, end - lengths, end, times, local_hours(times, self.timezone))

    def _known_history(self, user: str, fed: list[Feedback] | None, given: list[Context]) -> Ints:
        """The stored events, and the feedback that is not among them."""
        stored = self._stored_for(None if fed is None else user)
        if not (rows := to_rows(fed or (), self.labelled)):
            return stored
        items = [self.index.get(row.item_id, -1) for row in rows]
        item, moment, label, _ = stored.T
        found = match_history(
            Stamps.of_rows(rows, np.array(items)), Stamps.of(item, moment, label), self._rounding
        )
        added = [
            (items[n], rows[n].time, rows[n].label, _keep(rows[n].context, given))
            for n in found.new.tolist()
        ]
        history = np.concatenate([stored, np.array(added, np.int64).reshape(-1, 4)])
        history[: len(stored), 1], history[: len(stored), 2] = found.times(), found.labels()
        return history[history[:, 1].argsort(kind="stable")]

    def _given_history(self, request: Request, given: list[Context]) -> Ints:
        """An event without a context takes that of the same event in the stored history."""
        stored = self._stored_for(request.user_id if self.context else None)
        stored_rows = {(item, moment): row for item, moment, _, row in stored.tolist()}
        rows = []
        for event in request.history or ():
            item, moment = self.index.get(event.item_id, -1), in_micros(event.time, self.timezone)
            source = stored_rows.get((item, moment), _NO_CONTEXT)
            rows.append((item, moment, event.label, _keep(event.context, given, source)))
        rows.sort(key=lambda row: row[1])
        return np.array(rows, dtype=np.int64).reshape(-1, 4)

    def _stored_for(self, user: str | None) -> Ints:
        if not user:
            return np.zeros((0, 4), dtype=np.int64)
        return self._stored[slice(*self.spans.get(user, (0, 0)))]


def _keep(context: Context | None, given: list[Context], otherwise: int = _NO_CONTEXT) -> int:
    """The row of an event's context. Those that are not stored count down from -2."""
    if not context:
        return otherwise
    given.append(context)
    return _NO_CONTEXT - len(given)
