"""DTE's two modules: time goes into the inputs, and order into the attention."""

import math
from collections.abc import Collection

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..data.times import weekday
from .encoding import Signal, TimeEncoding
from .settings import Part
from .timeline import Timeline

GAMMA_SECONDS = 10.0
PRIMITIVES: dict[str, Part] = {
    "recency": "recency",
    "hour": "periodicity",
    "weekday": "periodicity",
    "burst": "burst",
}
"""The four signals, and the ablation that removes each."""


class MacroTemporal(nn.Module):
    """Eq. 3 to 9. An input becomes `e + direction * m`, where m mixes four signals of its time."""

    def __init__(
        self,
        width: int,
        half_life_seconds: float = 86_400,
        without: Collection[Part] = (),
        gate_projection: bool = False,
    ) -> None:
        super().__init__()
        self.primitives = [name for name, part in PRIMITIVES.items() if part not in without]
        self.direction = nn.Parameter(torch.randn(width) / width**0.5)
        narrow = (
            [nn.Linear(width, 16), nn.ReLU()] if gate_projection else [nn.AdaptiveAvgPool1d(16)]
        )
        self.gate = nn.Sequential(
            *narrow, nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, len(self.primitives))
        )
        if "recency" in self.primitives:
            # On a log scale: in seconds, Adam's steps would be far too small to move it.
            self.log_decay = nn.Parameter(torch.tensor(math.log(math.log(2) / half_life_seconds)))

    @property
    def half_life_seconds(self) -> float:
        return math.log(2) / self.log_decay.exp().item()

    def mixture(self, events: Tensor, real: Tensor) -> Tensor:
        """Eq. 5: the weight of each primitive, as [batch, primitives]."""
        shares = (real / real.sum(1, keepdim=True).clamp(min=1)).to(events.dtype)
        # The gate reads the embeddings without training them, which saves a third of a step.
        return F.softmax(self.gate((shares[:, None] @ events.detach())[:, 0]), dim=-1)

    def strength(self, mixture: Tensor, timeline: Timeline) -> Tensor:
        """Eq. 4: m as [batch, candidates or 1, length]. Only the burst differs by candidate."""
        weights = mixture[:, :, None, None].unbind(1)
        terms = (
            weight * self._primitive(name, timeline)
            for name, weight in zip(self.primitives, weights, strict=True)
        )
        return sum(terms, next(terms))

    def forward(self, events: Tensor, timeline: Timeline) -> Tensor:
        """Eq. 3, for one candidate: [batch, length, width] in and out."""
        strength = self.strength(self.mixture(events, timeline.real), timeline)
        return events + strength.squeeze(1)[..., None] * self.direction

    def _primitive(self, name: str, timeline: Timeline) -> Tensor:
        """Eq. 6 to 9. Weekdays count from Monday."""
        if name == "recency":
            return torch.exp(-self.log_decay.exp() * timeline.age)[:, None]
        if name == "hour":
            return torch.sin(timeline.hour % 24 * (2 * math.pi / 24))[:, None]
        if name == "weekday":
            return torch.sin(weekday(timeline.hour) * (2 * math.pi / 7))[:, None]
        return timeline.burst


class MicroSequential(nn.Module):
    """Eq. 10 and 11: distance in the sequence counts only between events close in time.

    With a threshold of None there is no gate, and it always counts.
    """

    def __init__(self, threshold_seconds: float | None = 60) -> None:
        super().__init__()
        self.log_strength = nn.Parameter(torch.tensor(math.log(0.1)))
        self.log_threshold = None
        if threshold_seconds is not None:
            self.log_threshold = nn.Parameter(torch.tensor(math.log(threshold_seconds)))

    @property
    def threshold_seconds(self) -> float | None:
        return None if self.log_threshold is None else self.log_threshold.exp().item()

    def forward(self, seconds_apart: Tensor, places_apart: Tensor) -> Tensor:
        bias = -self.log_strength.exp() * places_apart
        if self.log_threshold is None:
            return bias.expand_as(seconds_apart)
        return bias * torch.sigmoid((self.log_threshold.exp() - seconds_apart) / GAMMA_SECONDS)


class Dte(TimeEncoding):
    """Both modules. Calling it gives a transformer's inputs, and `attention_mask` its mask."""

    def __init__(
        self,
        width: int,
        half_life_seconds: float = 86_400,
        threshold_seconds: float = 60,
        without: Collection[Part] = (),
        gate_projection: bool = False,
    ) -> None:
        super().__init__()
        self.macro, self.micro = None, None
        if "macro" not in without:
            self.macro = MacroTemporal(width, half_life_seconds, without, gate_projection)
        if "micro" not in without:
            self.micro = MicroSequential(None if "soft_gate" in without else threshold_seconds)

    def forward(self, events: Tensor, timeline: Timeline) -> Tensor:
        return events if self.macro is None else self.macro.forward(events, timeline)

    def signal(self, events: Tensor, timeline: Timeline) -> Signal | None:
        if self.macro is None:
            return None
        mixture = self.macro.mixture(events, timeline.real)
        return Signal(self.macro.direction, self.macro.strength(mixture, timeline))

    def bias(self, timeline: Timeline, rows: int) -> Tensor:
        if self.micro is None:
            return super().bias(timeline, rows)
        bias: Tensor = self.micro(timeline.seconds_apart(rows), timeline.places_apart(rows))
        return bias[:, None]
