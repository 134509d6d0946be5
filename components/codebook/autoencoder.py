"""The learned quantizers: RQ-VAE (ChronoID, Eq. 2) and parallel codebooks (Eq. 4)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..runtime.progress import progress
from ..training.optimizer import AveragedAdamW
from .kmeans import fit_centres, quantize
from .settings import CodebookSettings

_HIDDEN = 128
_TIME_TOKENS = 4
_BATCH = 512
_COMMITMENT = 0.25
_LEARNING_RATE = 3e-3
_CENTRE_DECAY = 0.95


class Encoder(nn.Module):
    """From text and time, side by side, to what the codebooks quantize: [n, views, width].

    Residual levels share one view. Parallel codebooks have an encoder and a view each.
    """

    def __init__(self, settings: CodebookSettings, text_width: int, time_width: int) -> None:
        super().__init__()
        width = text_width + time_width
        self.fuse: nn.Module = nn.Identity()
        if settings.fusion == "mlp":
            self.fuse = _mlp(width, width)
        elif settings.fusion == "cross_attention":
            self.fuse, width = _CrossAttention(text_width, time_width), text_width
        n_views = {"kmeans": 0, "residual": 1, "parallel": settings.levels}[settings.quantizer]
        self.views = nn.ModuleList(_mlp(width, settings.code_width) for _ in range(n_views))

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.views:
            return inputs[:, None]
        fused = self.fuse(inputs * inputs.shape[1] ** 0.5)
        return torch.stack([view(fused) for view in self.views], dim=1)


class _CrossAttention(nn.Module):
    """Text asks, and time answers. Over a single time vector the query would not matter."""

    def __init__(self, text_width: int, time_width: int) -> None:
        super().__init__()
        self.widths = [text_width, time_width]
        self.query = nn.Linear(text_width, 32)
        self.keys_and_values = nn.Linear(time_width, _TIME_TOKENS * 64)
        self.merge = nn.Linear(32, text_width)

    def forward(self, inputs: Tensor) -> Tensor:
        text, time = inputs.split(self.widths, dim=1)
        keys, values = self.keys_and_values(time).view(-1, _TIME_TOKENS, 64).chunk(2, dim=2)
        weights = ((keys * self.query(text)[:, None]).sum(2) / 32**0.5).softmax(1)
        fused: Tensor = text + self.merge((weights[..., None] * values).sum(1))
        return fused


def train_autoencoder(
    encoder: Encoder,
    inputs: Tensor,
    settings: CodebookSettings,
    size: int,
    random: np.random.Generator,
) -> tuple[Tensor, float]:
    """Trains the encoder. Returns the centres, and the share of the inputs' variance they lose."""
    decoder = _mlp(len(encoder.views) * settings.code_width, inputs.shape[1])
    optimizer = AveragedAdamW(nn.ModuleList([encoder, decoder]), weight_decay=0.01)
    centres, usage = None, torch.full((settings.levels, size), _BATCH / size)
    for step in progress(range(settings.steps), "training the autoencoder"):
        batch = inputs[random.integers(len(inputs), size=_BATCH)]
        views = encoder(batch)
        commitment = torch.zeros(())
        # Codes start a third of the way in. On an untrained encoder most of them would die.
        if step >= settings.steps // 3:
            with torch.no_grad():
                if centres is None:
                    sample = encoder(inputs[random.permutation(len(inputs))[: 16 * size]])
                    centres = fit_centres(sample, settings.levels, size)
                found = quantize(views, centres)
                _follow(centres, usage, found.codes, found.inputs)
            commitment = F.mse_loss(views, found.nearest)
            views = views + (found.nearest - views).detach()
        error = F.mse_loss(decoder(views.flatten(1)), batch * batch.shape[1] ** 0.5)
        rate = _LEARNING_RATE * min(1, 3 * (1 - step / settings.steps))
        optimizer.step(error + _COMMITMENT * commitment, rate, average_share=0)
    with torch.no_grad():
        # A last k-means over every point leaves no code unused.
        views = encoder(inputs)
        centres = fit_centres(views, settings.levels, size, start=centres)
        rebuilt = decoder(quantize(views, centres).nearest.flatten(1)) / inputs.shape[1] ** 0.5
    return centres, lost_variance(inputs, rebuilt)


def lost_variance(inputs: Tensor, rebuilt: Tensor) -> float:
    return float((inputs - rebuilt).square().sum() / inputs.square().sum())


def _follow(centres: Tensor, usage: Tensor, codes: Tensor, inputs: Tensor) -> None:
    """Move each centre towards the mean of its points, and restart a dead one at a point."""
    for level, used, chosen, points in zip(centres, usage, codes.T, inputs.unbind(1), strict=True):
        total = level * used[:, None] * _CENTRE_DECAY
        total.index_add_(0, chosen, points, alpha=1 - _CENTRE_DECAY)
        used.lerp_(torch.bincount(chosen, minlength=len(level)).float(), 1 - _CENTRE_DECAY)
        level.copy_(total / used[:, None])
        dead = used < 0.1 * used.mean()
        level[dead] = points[torch.randint(len(points), (int(dead.sum()),))]
        used[dead] = used.mean()


def _mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, outputs))
