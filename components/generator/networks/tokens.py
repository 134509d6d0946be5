"""Histories as the backbones read them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...arrays import Ints
from ...codebook.codebook import Codebook
from ...codebook.time_buckets import When
from ...codebook.time_codes import FIRST_EVENT
from ...data.histories import Queries


class Tokens(NamedTuple):
    item: Tensor
    """[queries, length], as is `real`."""
    real: Tensor
    gap: Tensor
    """[queries, length + 1], as are the rest. The last column is the query's own."""
    hour: Tensor
    weekday: Tensor
    moment: Ints
    time: Ints

    def of_rows(self, rows: slice) -> "Tokens":
        return Tokens._make(part[rows] for part in self)


def tokenize(queries: Queries, codebook: Codebook, history: int) -> Tokens:
    # One event more than is read, to know the gap before the oldest token.
    events, real = queries.latest(history + 1)
    time = np.column_stack([events.time, queries.time])
    hour = np.column_stack([events.hour, queries.hour])
    gap, previous_item = np.full(time.shape, FIRST_EVENT), np.full(time.shape, -1)
    np.copyto(gap[:, 1:], codebook.time.gap(time[:, 1:] - events.time), where=real)
    np.copyto(previous_item[:, 1:], events.item, where=real)
    moment = codebook.moments.of(When(gap, time, hour, previous_item))
    items, times = np.s_[:, -history:], np.s_[:, -history - 1 :]
    return Tokens(
        item=torch.as_tensor(events.item[items]),
        real=torch.as_tensor(real[items]),
        gap=torch.as_tensor(gap[times]),
        hour=torch.as_tensor(codebook.time.hour(hour[times])),
        weekday=torch.as_tensor(codebook.time.weekday(hour[times])),
        moment=moment[times],
        time=time[times],
    )
