"""Matching the service's rows with an export's, one to one, whatever the export's clock."""

import numpy as np

from ..arrays import Bools, Ints, changes
from ..errors import ChronoRecError
from .offsets import REACH, SLACK, find_offset
from .rounding import A_DAY, AN_HOUR, Rounding
from .stamps import Stamps, Window, one_to_one, spans
from .times import describe_duration

_ON_TIME = Window(-SLACK, SLACK)
_MOST_OFFSETS, _NEIGHBOURS = 6, 20
_SCATTERS, _LEAST_SCATTERED = (600, AN_HOUR, 6 * AN_HOUR, A_DAY, 3 * A_DAY), 20


class Matching:
    def __init__(self, collected: Stamps, exported: Stamps) -> None:
        self.collected, self.exported = collected, exported
        self.partner = np.full(len(exported), -1)
        """For each exported row, the collected row that is the same event."""
        self.is_off = np.zeros(len(exported), dtype=bool)
        """Whether the partner has the better time."""
        self._is_new = np.ones(len(collected), dtype=bool)
        self._rows = collected.first.argsort(kind="stable")
        self._places = exported.first.argsort(kind="stable")

    @property
    def new(self) -> Ints:
        """The collected rows that the export lacks."""
        return np.flatnonzero(self._is_new)

    def times(self) -> Ints:
        return np.where(self.is_off, self.collected.time[self.partner], self.exported.time)

    def labels(self) -> Ints:
        """With the clicks that only the service knows."""
        clicked = np.where(self.partner >= 0, self.collected.label[self.partner], 0)
        return np.maximum(self.exported.label, clicked)

    def free(self, among: Bools | None = None) -> tuple[Ints, Ints]:
        """The collected and the exported rows without a partner, by key and time."""
        is_free = self.partner < 0 if among is None else among & (self.partner < 0)
        return self._rows[self._is_new[self._rows]], self._places[is_free[self._places]]

    def pair(self, window: Window, rows: Ints, places: Ints) -> None:
        """Equal labels first. Both lists are by key and time."""
        ours, theirs = self.collected, self.exported

        def take(rows: Ints, label: int) -> None:
            if not len(rows):
                return
            free = places[(self.partner[places] < 0) & (theirs.label[places] == label)]
            # A repeated row may be a second event, or only a file that was given twice.
            is_first = changes(theirs.first[free])
            for some in filter(len, (free[is_first], free[~is_first])):
                rows = rows[self._is_new[rows]]
                low, high = ours.first[rows] + window.low, ours.last[rows] + window.high
                found, at = one_to_one(theirs.first[some], low, high)
                self.partner[some[at]], self._is_new[rows[found]] = rows[found], False
                self.is_off[some[at]] = window != _ON_TIME

        clicked, shown = rows[ours.label[rows] == 1], rows[ours.label[rows] == 0]
        take(clicked, 1)
        take(shown, 0)
        is_left = self._is_new[clicked]
        take(clicked[is_left], 0)
        take(shown[self._is_new[shown]], 1)
        if window != _ON_TIME:
            # A log of event types has a row for the impression too, which must move with its click.
            both = clicked[~is_left]
            take(both[ours.last[both] > ours.first[both]], 0)

    def learn_and_pair(self, rounding: Rounding) -> None:
        is_rounded = rounding.covers(self.exported.time)
        exact = [_ON_TIME, *(w for w in self._windows(~is_rounded, 0) if w != _ON_TIME)]
        self._pair_by_period(exact, ~is_rounded)
        if not is_rounded.any():
            return
        step, usual = rounding.step, rounding.window
        learned = self._windows(is_rounded, step)
        self._pair_by_period(learned or [usual], is_rounded)
        if not learned and step < A_DAY:  # it may round to the nearest
            learned = [Window(usual.low, step // 2)]
        # Daylight saving moves a day's end by an hour.
        may_move = step == A_DAY and (len(rounding.phases) > 1 or learned not in ([], [usual]))
        for window in learned or [usual]:
            self.pair(window.widened(AN_HOUR if may_move else SLACK), *self.free(is_rounded))

    def _windows(self, among: Bools, step: int) -> list[Window]:
        """One for each offset, such as those of summer and winter."""
        rows, places = self.free(among)
        # A click's row, just after its impression's, would blur the peak.
        ours = self.collected[rows].by_label()
        theirs = every = self.exported[places].by_label().first
        windows: list[Window] = []
        while len(theirs) and len(windows) < _MOST_OFFSETS:
            if not (window := find_offset(ours, theirs, every, step)):
                break
            is_on_time = not step and abs(window.low + window.high) <= SLACK
            window = _ON_TIME if is_on_time else window
            if window in windows:
                break
            windows.append(window)
            found, at = one_to_one(theirs, ours.first + window.low, ours.last + window.high)
            ours, theirs = ours[np.delete(np.arange(len(ours)), found)], np.delete(theirs, at)
        return windows

    def _pair_by_period(self, windows: list[Window], among: Bools) -> None:
        """Each row first tries the window that fits most of the rows around it in time."""
        if len(windows) == 1:
            return self.pair(windows[0], *self.free(among))
        for _ in windows:
            rows, places = self.free(among)
            ours, theirs = self.collected[rows], self.exported.first[places]
            found = (spans(theirs, ours.first + low, ours.last + high) for low, high in windows)
            fits = np.array([start < end for start, end in found])
            if not len(some := np.flatnonzero(fits.any(0))):
                break
            some = some[ours.time[some].argsort(kind="stable")]
            around = np.ones(2 * _NEIGHBOURS + 1, dtype=np.float32)
            votes = [np.convolve(one[some], around)[_NEIGHBOURS:-_NEIGHBOURS] for one in fits]
            best = np.argmax(votes, axis=0)
            for number, window in enumerate(windows):
                self.pair(window, rows[np.sort(some[best == number])], places)
        return None


def match_log(collected: Stamps, exported: Stamps, rounding: Rounding) -> Matching:
    """Raises if the export holds the same events at times that follow no rule."""
    matching = Matching(collected, exported)
    matching.learn_and_pair(rounding)
    if scattered := _scattered(matching):
        window, count = scattered
        if count > (matching.partner >= 0).sum():
            raise ChronoRecError(
                f"The export seems to hold {count:,} of the events that the service collected, at "
                f"times that are up to {describe_duration(window.high)} out by no steady amount, "
                "so they would count twice. Make data.time_col the time at which an event "
                "happened, not at which it was saved, or leave these events out of the export."
            )
        matching.pair(window, *matching.free())  # stragglers, among events that were on time
    return matching


def match_history(collected: Stamps, stored: Stamps, rounding: Rounding) -> Matching:
    """A run has given its own time to each event that it saw, so most need no more than a look."""
    matching = Matching(collected, stored)
    is_rounded = rounding.covers(stored.time)
    matching.pair(_ON_TIME, *matching.free(~is_rounded))
    if is_rounded.any():  # some by chance
        matching.pair(Window(0, 0), *matching.free(is_rounded))
    rows, places = matching.free()
    start, end = spans(
        stored.first[places], collected.first[rows] - REACH, collected.last[rows] + REACH
    )
    if (start < end).any():
        matching.learn_and_pair(rounding)
    return matching


def _scattered(matching: Matching) -> tuple[Window, int] | None:
    """A window in which most rows that are left on both sides pair up, far more than beside it."""
    rows, places = matching.free()
    if min(len(rows), len(places)) < _LEAST_SCATTERED:
        return None
    ours, theirs = matching.collected[rows], matching.exported[places]
    first = max(matching.collected.time.min(), matching.exported.time.min())
    last = min(matching.collected.time.max(), matching.exported.time.max())
    ours = ours[np.flatnonzero((first <= ours.time) & (ours.time <= last))]
    n_theirs = ((first <= theirs.time) & (theirs.time <= last)).sum()

    def count(window: Window) -> int:
        return len(one_to_one(theirs.first, ours.first + window.low, ours.last + window.high)[0])

    for seconds in _SCATTERS:
        within = count(window := Window(-seconds, seconds))
        if within >= max(_LEAST_SCATTERED, 0.8 * len(ours), n_theirs / 2):
            beside = max(count(window.moved(side * 2 * seconds)) for side in (-1, 1))
            if 2 * beside <= within:
                return window, within
    return None
