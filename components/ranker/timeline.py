"""When the events of a batch of histories happened: all that a time encoding may know."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from ..data.times import SECOND, local_hours


@dataclass(frozen=True)
class Timeline:
    """Padding comes first, so the last column is the newest event."""

    time: Tensor
    """[batch, length], int64 microseconds."""
    hour: Tensor
    """[batch, length], wall-clock hours since 1970."""
    real: Tensor
    """[batch, length], False on padding."""
    now: Tensor
    """[batch], the time of the prediction."""
    burst: Tensor
    """[batch, candidates or 1, length]: the candidate's, at the time of each event."""

    @classmethod
    def of(
        cls,
        seconds: Tensor,
        now: Tensor,
        real: Tensor | None = None,
        burst: Tensor | None = None,
        timezone: str = "UTC",
    ) -> Self:
        """From Unix seconds. `burst` is [batch, length], and defaults to none."""
        if any(t.is_floating_point() and t.dtype != torch.float64 for t in (seconds, now)):
            raise ValueError("float32 holds a Unix time only to 128 s. Use int64 or float64.")
        time, now = ((t.double() * SECOND).round().long() for t in (seconds, now))
        hour = torch.tensor(local_hours(time.flatten().cpu().numpy(), timezone))
        real = torch.ones_like(time, dtype=torch.bool) if real is None else real
        burst = torch.zeros(time.shape, device=time.device) if burst is None else burst
        time = torch.where(real, time, now[:, None])
        return cls(time, hour.view_as(time).to(time.device), real, now, burst[:, None])

    @cached_property
    def age(self) -> Tensor:
        """Seconds before now. Times are subtracted as integers, and only then become floats."""
        return (self.now[:, None] - self.time) / SECOND

    @property
    def places_back(self) -> Tensor:
        """[length]: 0 for the newest event, so that padding changes no event's place."""
        return torch.arange(self.time.shape[1] - 1, -1, -1, device=self.time.device)

    def seconds_apart(self, rows: int) -> Tensor:
        """[batch, rows, length], between each of the newest `rows` events and every event."""
        return (self.time[:, -rows:, None] - self.time[:, None]).abs() / SECOND

    def places_apart(self, rows: int) -> Tensor:
        """[rows, length]"""
        return (self.places_back[-rows:, None] - self.places_back).abs()

    def hidden(self, rows: int) -> Tensor:
        """[batch, rows, length]: later events, and padding. Each row still sees itself."""
        ahead = self.places_back[-rows:, None] - self.places_back
        return (ahead > 0) | (~self.real[:, None] & (ahead < 0))

    def for_each_candidate(self, n_candidates: int) -> "Timeline":
        """With each history repeated, as a row of its own for each candidate."""
        shared = (self.time, self.hour, self.real, self.now)
        time, hour, real, now = (part.repeat_interleave(n_candidates, 0) for part in shared)
        burst = self.burst[:, :n_candidates].flatten(0, 1)[:, None]
        return Timeline(time, hour, real, now, burst)
