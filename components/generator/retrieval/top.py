"""The highest few of many scores."""

import torch
from torch import Tensor


def top_k(scores: Tensor, k: int) -> Tensor:
    """Their columns, from [rows, n]. torch's topk is many times slower than taking a maximum.

    The k highest lie in the k groups of columns with the highest maxima.
    """
    n_rows, n = scores.shape
    size = int((n / max(1, k)) ** 0.5)
    if size < 32:
        return scores.topk(k).indices
    n_groups = n // size
    maxima = scores[:, : size * n_groups].view(n_rows, size, n_groups).amax(1)
    groups = maxima.topk(k, sorted=False).indices
    grouped = (groups[:, None] + n_groups * torch.arange(size)[:, None]).flatten(1)
    columns = torch.cat([grouped, torch.arange(size * n_groups, n).expand(n_rows, -1)], dim=1)
    return columns.gather(1, scores.gather(1, columns).topk(k).indices)
