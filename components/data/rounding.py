"""Whether an export's times are dates only, or are rounded to hours or minutes."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import Bools, Ints
from .stamps import Window
from .times import DAY, SECOND

A_DAY, AN_HOUR, ZONE_STEP = 86_400, 3600, 900
_STEPS = (A_DAY, AN_HOUR, 1800, 900, 600, 300, 60)
_STANDS_OUT, _LEAST_ROWS = 10, 3
_NEWEST = 28 * DAY


class Rounding(NamedTuple):
    step: int = 0
    """In seconds, and 0 for exact times."""
    phases: tuple[int, ...] = ()
    """What a rounded time leaves over. Midnight has two, where there is daylight saving."""

    @classmethod
    def of(cls, times: Ints) -> Self:
        """The coarsest that stands out. Other rows, from another file, may be exact."""
        seconds = times // SECOND
        by_second = np.bincount(seconds % A_DAY, minlength=A_DAY)
        for step in _STEPS:
            counts = by_second.reshape(-1, step).sum(0)
            phases = [top := int(counts.argmax())]
            if step == A_DAY:
                other = max((top - AN_HOUR) % step, (top + AN_HOUR) % step, key=counts.__getitem__)
                phases += [other] * bool(counts[other] > np.delete(counts, [top, other]).max())
            if counts[top] < max(_LEAST_ROWS, _STANDS_OUT * np.delete(counts, phases).max()):
                continue
            # One large basket is no pattern, unless it is at some zone's midnight.
            if (step == A_DAY and top % ZONE_STEP == 0) or np.ptp(seconds[seconds % step == top]):
                return cls(step, tuple(phases))
        return cls()

    @classmethod
    def of_newest(cls, times: Ints) -> Self:
        return cls.of(times[times > times.max(initial=0) - _NEWEST])

    def covers(self, times: Ints) -> Bools:
        if not self.step:
            return np.zeros(len(times), dtype=bool)
        left = times // SECOND % self.step
        return np.asarray((left == self.phases[0]) | (left == self.phases[-1]))

    @property
    def window(self) -> Window:
        """If the export's clock is right, and it rounds down."""
        return Window(min(0, 1 - self.step), 0)
