"""Residual k-means: each level quantizes what the levels before it left (ChronoID, Eq. 2)."""

import torch
from torch import Tensor

_ITERATIONS = 20
_MAX_FIT_POINTS = 100_000
_CHUNK = 16_384


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    """The index of the closest of `centres` [size, width] to each of `points` [n, width]."""
    offsets = centres.square().sum(1) / 2
    return torch.cat([(offsets - chunk @ centres.T).argmin(1) for chunk in points.split(_CHUNK)])


def fit_residual_kmeans(points: Tensor, levels: int, size: int, seed: int) -> Tensor:
    """Centres, as [levels, size, width]."""
    random = torch.Generator().manual_seed(seed)
    residual = points[torch.randperm(len(points), generator=random)[:_MAX_FIT_POINTS]]
    fitted = []
    for _ in range(levels):
        centres = _kmeans(residual, size, random)
        residual = residual - centres[nearest(residual, centres)]
        fitted.append(centres)
    return torch.stack(fitted)


def quantize(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Codes [n, levels], and the residual [n, width] that they leave."""
    codes = []
    for level in centres:
        codes.append(nearest(points, level))
        points = points - level[codes[-1]]
    return torch.stack(codes, dim=1), points


def _kmeans(points: Tensor, size: int, random: torch.Generator) -> Tensor:
    centres = points[torch.randperm(len(points), generator=random)[:size]]
    for _ in range(_ITERATIONS):
        assigned = nearest(points, centres)
        errors = (points - centres[assigned]).square().sum(1)
        counts = torch.bincount(assigned, minlength=size)
        sums = torch.zeros_like(centres).index_add_(0, assigned, points)
        centres = sums / counts.clamp(min=1)[:, None]
        # A code that lost all its points restarts at a point that is badly served.
        dead = counts == 0
        centres[dead] = points[errors.topk(int(dead.sum())).indices]
    return centres
