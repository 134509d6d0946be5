"""Evaluating a generator beside the baselines."""

from itertools import product

import numpy as np

from ..arrays import Bools, Floats
from ..data.catalog import recommendable
from ..data.dataset import Dataset
from ..generator.model import Generator
from ..generator.training.fitting import with_counts_of
from ..generator.training.targets import Targets
from .baselines import NEXT_ITEM_BASELINES, baseline_lists
from .bootstrap import UserScores, estimate, estimate_table
from .metrics import hit, ndcg, ranks_of
from .report import MODEL, Report
from .settings import EvaluationSettings

PRIMARY = "balanced ndcg@10"
_CUTOFFS = (3, 5, 10)
_CHOICE_TARGETS = 3000


def evaluate_generator(
    generator: Generator, data: Dataset, settings: EvaluationSettings
) -> tuple[Report, UserScores]:
    """The report, and each test user's part of the primary metric.

    On the test window, the model and the baselines all count events up to the test cutoff.
    """
    known, generator = data.before(data.info.test_start), generator.limited_to(data.items)
    validation = Targets.since(known, data.info.validation_start, settings.max_targets)
    validation_ranks = ranks_of(validation.item, generator.recommend(validation.queries, 10)[0])
    hide_seen = _choose_hiding(generator, known)

    generator = with_counts_of(generator, known)
    targets = Targets.since(data, data.info.test_start, settings.max_targets)
    lists = {MODEL: generator.recommend(targets.queries, 10)[0]}
    for (name, _), top in baseline_lists(targets.queries, generator, 10, hide_seen.items()).items():
        lists[name] = top
    user = np.unique(data.user[targets.rows], return_inverse=True)[1]
    slices = _slices(targets, data, known)
    table = {}
    for name, top in lists.items():
        ranks = ranks_of(targets.item, top)
        columns: dict[str, tuple[Floats, Floats]] = {}
        for k in _CUTOFFS:
            columns[f"hr@{k}"] = hit(ranks, k), np.ones(len(ranks))
            columns[f"ndcg@{k}"] = ndcg(ranks, k), np.ones(len(ranks))
        columns[PRIMARY] = ndcg(ranks, 10), targets.balanced_weights
        for part, chosen in slices.items():
            columns[f"hr@10 {part}"] = hit(ranks, 10), chosen.astype(float)
            columns[f"ndcg@10 {part}"] = ndcg(ranks, 10), chosen.astype(float)
        table[name] = {metric: UserScores.of(user, *column) for metric, column in columns.items()}
    report = Report(
        primary=PRIMARY,
        higher_is_better=True,
        floor="popularity",
        validation=float(np.mean(ndcg(validation_ranks, 10) * validation.balanced_weights)),
        test=estimate_table(table),
        users=int(user.max()) + 1,
        targets={"all": len(user)} | {part: int(rows.sum()) for part, rows in slices.items()},
        notes=_notes(data),
        over_floor=estimate([table[MODEL][PRIMARY].minus(table["popularity"][PRIMARY])])[0],
    )
    return report, table[MODEL][PRIMARY]


def _notes(data: Dataset) -> list[str]:
    events, allowed = data.events, recommendable(data.items)
    items = events.item[(events.label == 1) & (events.time >= data.info.test_start)]
    if allowed is None or allowed[items].all():
        return []
    share = np.mean(~allowed[items])
    return [f"{share:.1%} of the test positives are outside the catalogue, and are not targets."]


def _choose_hiding(generator: Generator, known: Dataset) -> dict[str, bool]:
    """Whether each baseline does better on validation without the items that a user has seen."""
    targets = Targets.since(known, known.info.validation_start, _CHOICE_TARGETS)
    both_ways = product(NEXT_ITEM_BASELINES, (True, False))
    gains = {
        way: ndcg(ranks_of(targets.item, top), 10).sum()
        for way, top in baseline_lists(targets.queries, generator, 10, both_ways).items()
    }
    hides = {name: gains[name, True] > gains[name, False] for name in NEXT_ITEM_BASELINES}
    # Without the user's own items, favourites would be the trend under another name.
    return hides | {"favourites": False}


def _slices(targets: Targets, data: Dataset, known: Dataset) -> dict[str, Bools]:
    warm = np.isin(targets.item, known.events.item[known.events.label == 1])
    clicks = np.flatnonzero(data.events.label == 1)
    pairs = data.user[clicks] * len(data.items) + data.events.item[clicks]
    repeat = ~np.isin(targets.rows, clicks[np.unique(pairs, return_index=True)[1]])
    slices = {
        "warm": warm,
        "cold": ~warm,
        "zero-gap": targets.zero_gap,
        "later": ~targets.zero_gap,
        "repeat": repeat,
    }
    return {name: chosen for name, chosen in slices.items() if chosen.any()}
