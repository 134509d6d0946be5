"""Layers that both networks use."""

import torch
from torch import Tensor, nn


def zero_embedding(rows: int, width: int) -> nn.Embedding:
    """A row that training never reaches stays zero, and so adds nothing to a sum."""
    return nn.Embedding(rows, width, _weight=torch.zeros(rows, width))


def dropout(values: Tensor, rate: float) -> Tensor:
    # On a CPU, uniform noise is several times cheaper than the Bernoulli noise of F.dropout.
    return values * torch.rand_like(values).ge_(rate).div_(1 - rate) if rate else values
