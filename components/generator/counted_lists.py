"""The top lists of several algorithms that count, in one pass over the queries."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor

from ..arrays import Ints, ranks_of
from ..data.dataset import Dataset
from ..data.histories import Queries
from ..runtime.progress import progress
from .recommender import Recommender, query_batches
from .retrieval.top import top_k
from .signals.history_features import LONGEST_HISTORY, HistoryFeatures
from .training.targets import Targets

_CHOICE_TARGETS = 3000


class Scoring(Protocol):
    """What is asked of such an algorithm. algorithms/counting.py explains each part."""

    may_hide_seen: ClassVar[bool]
    needs_every_item: ClassVar[bool]

    def count(self, data: Dataset) -> dict[str, Any]: ...
    def score(self, history: HistoryFeatures, tables: Mapping[str, Tensor]) -> Tensor: ...
    def weights(self, scores: Tensor) -> Tensor: ...
    def model_dump_json(self, *, indent: int) -> str: ...


def counted_lists(
    queries: Queries,
    model: Recommender,
    k: int,
    wanted: Iterable[tuple[str, bool]],
    scorings: Mapping[str, Scoring],
    tables: Mapping[str, Tensor] | None = None,
) -> dict[tuple[str, bool], Ints]:
    """By the model's counts, the top k of all that it may recommend, as [queries, k].

    Each of `wanted` names one of `scorings`, and says whether it hides what a user has seen.
    """
    queries, k = queries.positives(model.n_items), min(k, model.n_items)
    lists = {pair: np.empty((len(queries), k), dtype=np.int64) for pair in wanted}
    # Most find their top k among these and the history, whatever they have to hide.
    counts, enough = model.counts, min(k + LONGEST_HISTORY, model.n_items)
    barred = None if model.recommendable is None else ~model.recommendable[0]
    leading = [
        (count if barred is None else count.masked_fill(barred, -1)).topk(enough).indices
        for count in (counts.popularity, counts.trend)
    ]
    for rows in progress(query_batches(queries, model.n_items), "baselines"):
        whole = HistoryFeatures(queries[rows], model.texts, counts)
        narrow = whole.narrowed_to(*leading)
        for name, scoring in scorings.items():
            history = whole if scoring.needs_every_item else narrow
            scores, subset = scoring.score(history, tables or {}), history.subset
            if barred is not None:
                scores.masked_fill_(subset.of(barred), -torch.inf)
            if (name, False) in lists:
                lists[name, False][rows] = subset.items_in(top_k(scores, k)).cpu()
            if (name, True) in lists:
                penalty = torch.where(history.real > 0, -torch.inf, 0)
                scores.scatter_add_(1, subset.columns(history.item), penalty)
                lists[name, True][rows] = subset.items_in(top_k(scores, k)).cpu()
    return lists


def choose_hiding(
    model: Recommender,
    known: Dataset,
    scorings: Mapping[str, Scoring],
    tables: Mapping[str, Tensor] | None = None,
) -> dict[str, bool]:
    """Whether each does better on validation without the items that a user has seen."""
    targets = Targets.since(known, known.info.validation_start, _CHOICE_TARGETS)
    both_ways = product(scorings, (True, False))
    lists = counted_lists(targets.queries, model, 10, both_ways, scorings, tables)
    # Its own DCG, so that a change to the reports' metrics retrains nothing.
    gains = {
        way: (1 / np.log2(ranks_of(targets.item, top) + 1)).sum() for way, top in lists.items()
    }
    return {
        name: scoring.may_hide_seen and bool(gains[name, True] > gains[name, False])
        for name, scoring in scorings.items()
    }
