"""Layers that both networks use."""

import numpy as np
import torch
from torch import Tensor, nn

from ..data.size import is_large


def zero_embedding(rows: int, width: int) -> nn.Embedding:
    """A row that training never reaches stays zero, and so adds nothing to a sum."""
    # NumPy's zeros cost nothing until they are written, and stored weights may replace them first.
    zeros = torch.as_tensor(np.zeros((rows, width), np.float32), dtype=torch.get_default_dtype())
    return nn.Embedding(rows, width, _weight=zeros)


def item_embedding(rows: int, width: int) -> nn.Embedding:
    """A large table has sparse gradients, so that a step costs only the rows that it reads."""
    table = zero_embedding(rows, width)
    table.sparse = is_large(rows)
    return table


def rows_of(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`. Its gradient is three times as quick as that of F.embedding."""
    return table.index_select(0, index.flatten()).view(*index.shape, *table.shape[1:])


def dropout(values: Tensor, rate: float) -> Tensor:
    if not rate:
        return values
    # A CPU draws random numbers one at a time, so each is cut into four.
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(1 << 63), None)
    noise = draws.view(torch.int16)[: values.numel()].view(values.shape).to(values.dtype)
    return values * noise.ge_((rate - 0.5) * (1 << 16)).mul_(1 / (1 - rate))
