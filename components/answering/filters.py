"""Which items a request may be given."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from ..arrays import Bools, Ints
from ..data.catalog import ATTRIBUTE
from ..data.histories import Queries
from .lookup import Lookup
from .request import Request


class Filters:
    def __init__(
        self,
        lookup: Lookup,
        requests: Sequence[Request],
        queries: Queries,
        blocked: Collection[str],
    ) -> None:
        self.lookup, self.requests, self.queries, self.blocked = lookup, requests, queries, blocked
        self._open = np.ones(len(lookup.item_ids), dtype=bool)
        self._open[lookup.known(blocked)] = False
        self._matching: dict[tuple[str, ...], Bools] = {}

    def masks(self, rows: Ints) -> Bools | None:
        """[rows, items], or None if these requests may have every item."""
        if not self.blocked and not any(self.requests[row].has_filters for row in rows):
            return None
        return np.stack([self._mask(row) for row in rows])

    def candidates(self, row: int) -> list[str]:
        """Those of the request's own that remain. An unknown item matches no attribute."""
        request, index = self.requests[row], self.lookup.index
        barred = {*(request.exclude or ()), *(request.basket or ())}
        if request.exclude_seen:
            barred |= {event.item_id for event in request.history or () if event.label}
        left = [
            one for one in request.candidates or () if one not in barred and one not in self.blocked
        ]
        if not (request.where or request.exclude_seen):
            return left
        mask = self._mask(row)
        return [one for one in left if (mask[index[one]] if one in index else not request.where)]

    def _mask(self, row: int) -> Bools:
        request, known = self.requests[row], self.lookup.known
        mask = self._open.copy()
        if request.candidates is not None:
            listed = np.zeros_like(mask)
            listed[known(request.candidates)] = True
            mask &= listed
        for attribute, values in (request.where or {}).items():
            mask &= self._matches(attribute, values)
        mask[known([*(request.exclude or ()), *(request.basket or ())])] = False
        if request.exclude_seen:
            past = self.queries.events[np.arange(self.queries.start[row], self.queries.end[row])]
            mask[past.item[(past.label == 1) & (past.item >= 0)]] = False
        return mask

    def _matches(self, attribute: str, values: list[str]) -> Bools:
        key = (attribute, *values)
        if key not in self._matching:
            wanted = pl.Series(values, dtype=pl.String).implode()
            found = self.lookup.items[ATTRIBUTE + attribute].is_in(wanted).fill_null(False)
            self._matching[key] = found.to_numpy()
        return self._matching[key]
