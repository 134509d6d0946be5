"""What a ranker costs: the DTE paper's Table 4."""

import time

import numpy as np
from torch import nn

from ..data.dataset import Dataset
from ..data.histories import Queries
from ..data.times import local_hours
from ..ranker.model import Ranker
from .report import Size

LATENCY_CANDIDATES = 100


def size_of(ranker: Ranker) -> Size:
    added = _parameters(ranker.network.backbone.encoding)
    return Size(
        parameters=_parameters(ranker.network), added_parameters=added, added_fp16_bytes=2 * added
    )


def latency_ms(ranker: Ranker, data: Dataset, repeats: int = 15) -> float:
    """The median for one request, with a full history drawn from the log and 100 candidates."""
    random, events = np.random.default_rng(0), data.events
    clicks = np.flatnonzero((events.label == 1) & (events.item < len(ranker.facts.fields) - 1))
    rows = random.choice(clicks, ranker.settings.history)
    history, now = events[rows[np.argsort(events.time[rows])]], np.array([data.newest_time + 1])
    spans = np.array([[0], [len(rows)]])
    queries = Queries(history, spans[0], spans[1], now, local_hours(now, data.info.timezone))
    candidates = random.choice(events.item, (1, LATENCY_CANDIDATES))
    context = np.zeros((1, len(ranker.schema.context)), dtype=np.int64)
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        ranker.probabilities(queries, candidates, context)
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))


def _parameters(module: nn.Module) -> int:
    return sum(weights.numel() for weights in module.parameters())
