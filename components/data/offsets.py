"""Learning how far an export's clock is from the service's, from the events that both hold.

An offset is a sharp peak among the gaps between the two sides' events of one user and item. Real
repeats give a broad bump, or a row of equal peaks.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .feedback import SAME_EVENT_WITHIN
from .rounding import A_DAY, AN_HOUR, ZONE_STEP, Rounding
from .stamps import Stamps, Window, spans
from .times import HOUR, SECOND

SLACK = SAME_EVENT_WITHIN // SECOND
REACH = 5 * A_DAY
"""Of the gaps that are counted: the longest lag, a date's day, and a day to compare with."""
_ZONES, _LONGEST_LAG = 15 * AN_HOUR, 2 * A_DAY + AN_HOUR
_MOST_EVENTS, _MOST_GAPS, _MOST_GAPS_AN_EVENT = 200_000, 2_000_000, 1000
_LEAST_VISITS, _LEAST_COARSE_VISITS = 3, 10


class _Gaps(NamedTuple):
    """By size."""

    seconds: Ints
    row: Ints
    exported: Ints


def find_offset(collected: Stamps, exported: Ints, every: Ints, step: int) -> Window | None:
    """The window that holds the clearest peak, if there is one.

    `exported` has the sorted stamps that are still free, `every` all of them, and `step` is what
    they are rounded to.
    """
    # An export may stamp an event at its impression, or at its click or purchase.
    anchors = [collected.first] + [collected.last] * bool((collected.last > collected.first).any())
    gaps = [_gaps(anchor, exported) for anchor in anchors]
    gaps = [one for one in gaps if len(one.seconds) >= _LEAST_VISITS]
    for furthest in (_ZONES, _LONGEST_LAG):
        peaks = [(*_peak(one.seconds, step, furthest), one) for one in gaps]
        for _, window, one in sorted(peaks, key=lambda peak: -peak[0]):
            if window and _is_offset(window, one, collected, exported, every, step):
                return window
    return None


def _gaps(anchors: Ints, exported: Ints) -> _Gaps:
    """Of an even sample of the events. One with a crowd around it says nothing."""
    start, end = spans(exported, anchors - REACH, anchors + REACH)
    rows = np.flatnonzero((start < end) & (end - start <= _MOST_GAPS_AN_EVENT))
    rows = rows[:: 1 + max(len(rows) // _MOST_EVENTS, (end - start)[rows].sum() // _MOST_GAPS)]
    counts = (end - start)[rows]
    places = np.arange(counts.sum()) + np.repeat(end[rows] - counts.cumsum(), counts)
    rows = np.repeat(rows, counts)
    seconds = exported[places] - anchors[rows]
    order = seconds.argsort()
    return _Gaps(seconds[order], rows[order], places[order])


def _peak(gaps: Ints, step: int, furthest: int) -> tuple[int, Window | None]:
    """How far the best window stands above those on either side, and the window if that is far."""
    usual = Rounding(step).window
    if step >= AN_HOUR:
        shifts, window = np.arange(-_ZONES, furthest + 1, min(ZONE_STEP, step // 12)), usual
    else:
        near = gaps[slice(*gaps.searchsorted([-_ZONES, furthest]))]
        shifts, window = np.unique(near // 5 * 5), usual.widened(SLACK)
    if not len(shifts):
        return 0, None

    def count(moved: int) -> Ints:
        start, end = spans(gaps, shifts + window.low + moved, shifts + window.high + moved)
        return end - start

    width = window.high - window.low + 1
    within, beside = count(0), np.maximum(count(-width), count(width))
    is_sharp = 3 * beside <= within
    if step >= AN_HOUR:  # habits fill the hours and the days on either side
        is_sharp |= within - beside >= 2 * np.sqrt(within + beside)
    if not (is_sharp := is_sharp & (within >= _LEAST_VISITS)).any():
        return 0, None
    most = within[is_sharp].max()
    # A strict habit gives equal peaks, of which the nearest is meant.
    equal = np.flatnonzero(is_sharp & (within >= (most if step >= AN_HOUR else 0.9 * most)))
    best = equal[abs(shifts[equal]).argmin()]
    if step >= AN_HOUR:
        return int(within[best] - beside[best]), window.moved(int(shifts[best]))
    inside = gaps[slice(*gaps.searchsorted(window.moved(int(shifts[best])).widened(1)))]
    return int(within[best] - beside[best]), window.moved(int(np.median(inside)) + step // 2)


def _is_offset(
    window: Window, gaps: _Gaps, collected: Stamps, exported: Ints, every: Ints, step: int
) -> bool:
    inside = slice(*gaps.seconds.searchsorted([window.low, window.high + 1]))
    if not len(rows := np.unique(gaps.row[inside])):
        return False
    offset, times = (window.low + window.high + step) // 2, collected.time[rows]

    # A basket that is ordered again gives many equal gaps, but hardly those of a time zone.
    is_zone = not step and abs((offset + ZONE_STEP // 2) % ZONE_STEP - ZONE_STEP // 2) <= 2
    visits = np.unique((collected.user[rows] << 34) + times // (SECOND if is_zone else HOUR))
    if len(visits) < (_LEAST_COARSE_VISITS if step >= AN_HOUR else _LEAST_VISITS):
        return False

    # If the export's own events repeat at that distance, it is a habit.
    if step < AN_HOUR and abs(offset) > SLACK + step:
        again = exported[gaps.exported[inside]] + offset
        start, end = spans(every, again - SLACK, again + SLACK)
        if (start < end).mean() > 0.75:
            return False

    # Where the export ends as the service begins, repeats reach across for a short while only.
    first, last = times.min(), times.max()
    is_then = (first <= collected.time) & (collected.time <= last)
    if 2 * len(rows) >= is_then.sum():
        return True
    then = is_then[gaps.row]
    possible = min(len(np.unique(gaps.row[then])), len(np.unique(gaps.exported[then])))
    return bool(3 * len(rows) >= possible and last - first > (abs(offset) + 2 * step) * SECOND)
