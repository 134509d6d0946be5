"""DTE's two modules: time goes into the inputs, and order into the attention."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

GAMMA_SECONDS = 10.0


class MacroTemporal(nn.Module):
    """Eq. 3 to 9. An input becomes `e + direction * m`, where m mixes four signals of its time."""

    def __init__(self, width: int, half_life_seconds: float) -> None:
        super().__init__()
        self.direction = nn.Parameter(torch.randn(width) / width**0.5)
        self.gate = nn.Sequential(
            nn.Linear(width, 16), nn.ReLU(), nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 4)
        )
        # On a log scale: in seconds, Adam's steps would be far too small to move it.
        self.log_decay = nn.Parameter(torch.tensor(math.log(math.log(2) / half_life_seconds)))

    def mixture(self, items: Tensor, real: Tensor) -> Tensor:
        """Eq. 5: the weights of recency, hour, weekday and burst, as [batch, 4]."""
        shares = real / real.sum(1, keepdim=True)
        return F.softmax(self.gate((shares[:, None] @ items)[:, 0]), dim=-1)

    def forward(
        self, mixture: Tensor, age: Tensor, hour: Tensor, weekday: Tensor, burst: Tensor
    ) -> Tensor:
        """Eq. 4: m as [batch, candidates, length]. Only `burst` differs by candidate."""
        recency, daily, weekly, bursty = mixture[:, :, None].unbind(1)
        shared = (
            recency * torch.exp(-self.log_decay.exp() * age)
            + daily * torch.sin(hour * (2 * math.pi / 24))
            + weekly * torch.sin(weekday * (2 * math.pi / 7))
        )
        return shared[:, None] + bursty[:, None] * burst


class MicroSequential(nn.Module):
    """Eq. 10 and 11: distance in the sequence counts only between events close in time."""

    def __init__(self, threshold_seconds: float) -> None:
        super().__init__()
        self.log_strength = nn.Parameter(torch.tensor(math.log(0.1)))
        self.log_threshold = nn.Parameter(torch.tensor(math.log(threshold_seconds)))

    def forward(self, seconds_apart: Tensor, places_apart: Tensor) -> Tensor:
        gate = torch.sigmoid((self.log_threshold.exp() - seconds_apart) / GAMMA_SECONDS)
        return -self.log_strength.exp() * gate * places_apart
