"""Negatives for a log that has no labels."""

import numpy as np

from ..arrays import Floats, Ints, sum_by
from ..data.histories import Events

# Not a setting: log losses at different numbers of negatives cannot be compared.
NEGATIVES = 4


class Negatives:
    """Drawn evenly from the items that had had an event by then.

    Drawn from the whole catalogue, every item that arrives later would be learned as a negative.
    """

    def __init__(self, events: Events, n_items: int) -> None:
        first_time = np.full(n_items, np.iinfo(np.int64).max)
        np.minimum.at(first_time, events.item, events.time)
        self.by_arrival = np.argsort(first_time, kind="stable")
        self.place = np.argsort(self.by_arrival)
        self.arrival_times = first_time[self.by_arrival]

    def draw(self, item: Ints, time: Ints, random: np.random.Generator) -> Ints:
        """[events, NEGATIVES], never the event's own item."""
        n_known = self._n_known(time)[:, None]
        steps = random.integers(1, n_known, (len(item), NEGATIVES))
        drawn: Ints = self.by_arrival[(self.place[item, None] + steps) % n_known]
        return drawn

    def expected(self, events: Events) -> Floats:
        """How often each item is drawn for these events, on average."""
        n_known, n_items = self._n_known(events.time), len(self.place)
        chance = NEGATIVES / (n_known - 1)
        from_place_on = sum_by(n_known - 1, chance, n_items)[::-1].cumsum()[::-1]
        drawn: Floats = from_place_on[self.place] - sum_by(events.item, chance, n_items)
        return drawn

    def _n_known(self, time: Ints) -> Ints:
        return np.searchsorted(self.arrival_times, time, "right").clip(min=2)
