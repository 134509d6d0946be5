"""Finding and fitting centres, for residual levels (ChronoID, Eq. 2) and parallel ones (Eq. 4).

Points are [n, views, width]. With one view, each level quantizes what the levels before it left.
With a view for each level, each quantizes its own.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_ITERATIONS = 15
_DISTANCES_AT_ONCE = 1 << 22


class Quantized(NamedTuple):
    codes: Tensor
    """[n, levels]"""
    inputs: Tensor
    """[n, levels, width]: what each level was given."""
    nearest: Tensor
    """[n, views, width]: what the codes stand for."""


def nearest(points: Tensor, centres: Tensor) -> Tensor:
    """The index of the closest of `centres` [size, width] to each of `points` [n, width]."""
    offsets = centres.square().sum(1) / 2
    found, size = np.empty(len(points), np.int64), max(1, _DISTANCES_AT_ONCE // len(centres))
    for first in range(0, len(points), size):
        closeness = (points[first : first + size] @ centres.T).sub_(offsets).numpy(force=True)
        closeness.argmax(1, out=found[first : first + size])  # torch's is five times slower
    return torch.from_numpy(found).to(points.device)


def quantize(points: Tensor, centres: Tensor) -> Quantized:
    left, codes, inputs = list(points.unbind(1)), [], []
    for number, level in enumerate(centres):
        view = number % len(left)
        inputs.append(left[view])
        codes.append(nearest(left[view], level))
        left[view] = left[view] - level[codes[-1]]
    return Quantized(torch.stack(codes, 1), torch.stack(inputs, 1), points - torch.stack(left, 1))


def fit_centres(points: Tensor, levels: int, size: int, start: Tensor | None = None) -> Tensor:
    """[levels, size, width], by k-means from `start`, or else from random points."""
    left, fitted = list(points.unbind(1)), []
    for number in range(levels):
        view = number % len(left)
        first = left[view][torch.randperm(len(points))[:size]] if start is None else start[number]
        fitted.append(_kmeans(left[view], first))
        left[view] = left[view] - fitted[-1][nearest(left[view], fitted[-1])]
    return torch.stack(fitted)


def _kmeans(points: Tensor, centres: Tensor) -> Tensor:
    for _ in range(_ITERATIONS):
        assigned = nearest(points, centres)
        counts = torch.bincount(assigned, minlength=len(centres))
        sums = torch.zeros_like(centres).index_add_(0, assigned, points)
        centres = sums / counts.clamp(min=1)[:, None]
        # A code that lost all its points restarts at a point that is badly served.
        if (dead := counts == 0).any():
            errors = (points - centres[assigned]).square().sum(1)
            centres[dead] = points[errors.topk(int(dead.sum())).indices]
    return centres
