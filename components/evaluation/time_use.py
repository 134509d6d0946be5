"""How a ranker uses time on the test users: the DTE paper's Figure 4, and its mixture weights."""

import numpy as np
import torch

from ..arrays import Ints
from ..data.histories import Queries
from ..ranker.dte import PRIMITIVES
from ..ranker.explain import read, time_scales
from ..ranker.model import Ranker
from .report import TimeUse

_USERS, _AT_ONCE, _MAP_EVENTS = 64, 8, 24
_HALF_A_DAY = 43_200


def describe_time_use(ranker: Ranker, queries: Queries, user: Ints, context: Ints) -> TimeUse:
    """From the newest test rows of the users with the longest histories."""
    queries = ranker.readable(queries)
    newest = len(user) - 1 - np.unique(user[::-1], return_index=True)[1]
    rows = newest[np.argsort(-queries.lengths[newest], kind="stable")[:_USERS]]
    mixtures, sums = [], torch.zeros(2, 2)
    for some in np.array_split(rows, -(-len(rows) // _AT_ONCE)):
        batch, mixture, attention = read(
            ranker, queries[some], np.full(len(some), -1), context[some]
        )
        mixtures += [] if mixture is None else [mixture]
        timeline, length = batch.timeline, attention.shape[3]
        visible = ~timeline.hidden(length) & timeline.real[:, :, None]
        relative = attention.mean(1) * visible.sum(2, keepdim=True)
        earlier_day = visible & (timeline.seconds_apart(length) > _HALF_A_DAY)
        same_hour = (timeline.hour[:, :, None] - timeline.hour[:, None] + 1) % 24 <= 2
        for group, pairs in enumerate((earlier_day & same_hour, earlier_day & ~same_hour)):
            sums[group] += torch.stack([relative[pairs].sum(), pairs.sum()])
    lift = (sums[0, 0] / sums[0, 1]) / (sums[1, 0] / sums[1, 1])

    shown = queries[rows[:1]]
    shown.start[:] = np.maximum(shown.start, shown.end - _MAP_EVENTS)
    attention = read(ranker, shown, np.full(1, -1), context[rows[:1]]).attention[0].mean(0)
    means = torch.cat(mixtures).mean(0).tolist() if mixtures else None
    return TimeUse(
        scales=time_scales(ranker),
        mixture=dict(zip(PRIMITIVES, means, strict=True)) if means else None,
        attention=attention.double().round(decimals=3).tolist(),
        same_hour_lift=lift.item() if lift.isfinite() else None,
    )
