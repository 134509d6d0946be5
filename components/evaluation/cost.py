"""What a model costs. For a ranker, this is the DTE paper's Table 4."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from torch import nn

from ..data.dataset import Dataset
from ..data.histories import Queries
from ..data.times import local_hours
from ..ranker.click_model import ClickModel
from .report import Size

if TYPE_CHECKING:
    from ..ranker.model import Ranker

LATENCY_CANDIDATES = 100


def size_of(ranker: "Ranker") -> Size:
    added = _parameters(ranker.network.backbone.encoding)
    return Size(
        parameters=_parameters(ranker.network), added_parameters=added, added_fp16_bytes=2 * added
    )


def latency_ms(ranker: ClickModel, data: Dataset, repeats: int = 15) -> float:
    """The median for one request, with a full history drawn from the log and 100 candidates."""
    query = full_history(data, ranker.history_length, ranker.n_items)
    candidates = np.random.default_rng(0).choice(data.events.item, (1, LATENCY_CANDIDATES))
    context = np.zeros((1, len(ranker.schema.context)), dtype=np.int64)
    return median_ms(lambda: ranker.probabilities(query, candidates, context), repeats)


def full_history(data: Dataset, length: int, n_items: int) -> Queries:
    events, now = data.events, np.array([data.newest_time + 1])
    clicks = np.flatnonzero((events.label == 1) & (events.item < n_items))
    rows = np.random.default_rng(0).choice(clicks, length)
    history, hour = (
        events[rows[np.argsort(events.time[rows])]],
        local_hours(now, data.info.timezone),
    )
    return Queries(history, np.array([0]), np.array([length]), now, hour)


def median_ms(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))


def _parameters(module: nn.Module) -> int:
    return sum(weights.numel() for weights in module.parameters())
