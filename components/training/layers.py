"""Layers that both networks use."""

import torch
from torch import Tensor, nn

from ..data.size import is_large


def zero_embedding(rows: int, width: int) -> nn.Embedding:
    """A row that training never reaches stays zero, and so adds nothing to a sum."""
    return nn.Embedding(rows, width, _weight=torch.zeros(rows, width))


def item_embedding(rows: int, width: int) -> nn.Embedding:
    """A large table has sparse gradients, so that a step costs only the rows that it reads."""
    table = zero_embedding(rows, width)
    table.sparse = is_large(rows)
    return table


def dropout(values: Tensor, rate: float) -> Tensor:
    # On a CPU, uniform noise is several times cheaper than the Bernoulli noise of F.dropout.
    return values * torch.rand_like(values).ge_(rate).div_(1 - rate) if rate else values
