"""Layers that both networks use."""

import torch
from torch import nn


def zero_embedding(rows: int, width: int) -> nn.Embedding:
    """A row that training never reaches stays zero, and so adds nothing to a sum."""
    return nn.Embedding(rows, width, _weight=torch.zeros(rows, width))
