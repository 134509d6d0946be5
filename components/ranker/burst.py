"""Bursts of traffic, stored only where there is one."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..arrays import Bools, Floats, Ints

BASELINE_DAYS = 30
_EPSILON = 1e-6
_DAYS = 1 << 17  # room in a key for any day up to the year 2328
_SCATTER = 2_654_435_761  # a prime, which spreads neighbouring entities over the slots


class Surges(NamedTuple):
    """The hours in which an entity had more traffic than is usual for it at that time of day."""

    entity: Ints
    hour: Ints
    traffic: Ints
    usual: Floats

    @property
    def bursts(self) -> Floats:
        values: Floats = np.log1p((self.traffic - self.usual) / (self.usual + _EPSILON))
        return values


def surges(entity: Ints, hour: Ints) -> Surges:
    """From each event's entity and wall-clock hour. Entity 0 is unknown, and has none."""
    series = entity * 24 + hour % 24
    slots, traffic = np.unique((series * _DAYS + hour // 24)[entity > 0], return_counts=True)
    series, day = np.divmod(slots, _DAYS)
    slot_hour = day * 24 + series % 24
    days = np.minimum((slot_hour - hour.min()) // 24, BASELINE_DAYS)
    before = np.cumsum(traffic) - traffic
    usual = (before - before[np.searchsorted(slots, slots - days)]) / np.maximum(days, 1)
    found = (usual > 0) & (traffic > usual)
    return Surges(series[found] // 24, slot_hour[found], traffic[found], usual[found])


@dataclass(frozen=True)
class Bursts:
    """DTE, Eq. 9. The burst at an hour reads only that hour of earlier days."""

    keys: Tensor
    """Sorted (entity, hour) pairs that have a burst, and a last one above them all."""
    values: Tensor

    @classmethod
    def count(cls, entity: Ints, hour: Ints) -> Self:
        """Each surge is read a day later."""
        found = surges(entity, hour)
        keys, values = _key(found.entity, found.hour + 24), found.bursts
        order = np.argsort(keys)
        return cls(
            torch.from_numpy(np.append(keys[order], np.iinfo(np.int64).max)),
            torch.from_numpy(np.append(values[order], 0)).float(),
        )

    def at(self, entity: Ints, hour: Ints) -> Floats:
        """The burst of each entity at each hour. The two broadcast."""
        keys, sieve = self.keys.numpy(), self._sieve
        places = np.flatnonzero(sieve.take(_slot(entity, hour, len(sieve))))
        entity, hour = np.broadcast_arrays(entity, hour)
        wanted = _key(entity.flat[places], hour.flat[places])
        found, values = np.searchsorted(keys, wanted), np.zeros(entity.shape, np.float32)
        values.flat[places] = self.values.numpy()[found] * (keys[found] == wanted)
        return values

    @cached_property
    def _sieve(self) -> Bools:
        """Few pairs have a burst, and this rules out nearly all the others without a search."""
        sieve = np.zeros(32 << len(self.keys).bit_length(), dtype=bool)
        sieve[_slot(*np.divmod(self.keys.numpy(), 24 * _DAYS), len(sieve))] = True
        return sieve


def _slot(entity: Ints, hour: Ints, n_slots: int) -> Ints:
    return (entity * _SCATTER + hour) & (n_slots - 1)


def _key(entity: Ints, hour: Ints) -> Ints:
    return entity * (24 * _DAYS) + hour
