"""Times that lie far from the rest of a log, such as those of a device with a wrong clock."""

import numpy as np

from ..arrays import Bools, Ints
from .times import DAY

_HANDFUL, _ROWS_A_STRAY = 20, 1000
_LEAST_SILENCE, _MULTIPLE, _NEIGHBOURS = 30 * DAY, 10, 1000


def without_strays(rows: Bools, times: Ints, *, late_too: bool = True) -> Bools:
    """The marked rows, but for those whose times lie far from the others'."""
    kept, times = rows.copy(), times[rows]
    kept[rows] = ~(_too_early(times) | (late_too and _too_early(-times)))
    return kept


def _too_early(times: Ints) -> Bools:
    """The few oldest, if a silence parts them from the rest that dwarfs the silences there."""
    most = min(max(_HANDFUL, len(times) // _ROWS_A_STRAY), len(times) // 10)
    if not most:
        return np.zeros(len(times), dtype=bool)
    n_oldest = min(most + _NEIGHBOURS, len(times) // 2)
    oldest = np.sort(np.partition(times, n_oldest)[:n_oldest])
    gaps = np.diff(oldest)
    is_silence = gaps[:most] > max(_LEAST_SILENCE, _MULTIPLE * gaps[most:].max())
    early: Bools = times < oldest[1:][:most][is_silence].max(initial=oldest[0])
    return early
