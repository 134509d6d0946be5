"""Evaluating a generator beside the baselines."""

import numpy as np

from ..arrays import Bools, Floats, ranks_of
from ..data.catalog import recommendable
from ..data.dataset import Dataset
from ..generator.algorithms.baselines import Favourites, NearestText, Popularity, Trend
from ..generator.counted_lists import choose_hiding, counted_lists
from ..generator.recommender import Recommender
from ..generator.training.targets import Targets
from .bootstrap import UserScores, estimate, estimate_table
from .metrics import hit, ndcg
from .report import MODEL, TARGET_SLICES, Report
from .settings import EvaluationSettings

PRIMARY = "balanced ndcg@10"
_CUTOFFS = (3, 5, 10)
BASELINES = {
    "popularity": Popularity(algorithm="popularity"),
    "trend": Trend(algorithm="trend"),
    "favourites": Favourites(algorithm="favourites"),
    "nearest-text": NearestText(algorithm="nearest-text"),
}


def evaluate_generator(
    generator: Recommender, data: Dataset, settings: EvaluationSettings
) -> tuple[Report, UserScores]:
    """The report, and each test user's part of the primary metric.

    On the test window, the model and the baselines all count events up to the test cutoff.
    """
    known, generator = data.before(data.info.test_start), generator.limited_to(data.items)
    validation = Targets.since(known, data.info.validation_start, settings.max_targets)
    validation_ranks = ranks_of(validation.item, generator.recommend(validation.queries, 10)[0])
    hide_seen = choose_hiding(generator, known, BASELINES).items()

    generator = generator.with_counts_of(known)
    targets = Targets.since(data, data.info.test_start, settings.max_targets)
    lists = {MODEL: generator.recommend(targets.queries, 10)[0]}
    counted = counted_lists(targets.queries, generator, 10, hide_seen, BASELINES)
    lists |= {name: top for (name, _), top in counted.items()}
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


def _slices(targets: Targets, data: Dataset, known: Dataset) -> dict[str, Bools]:
    warm = np.isin(targets.item, known.events.item[known.events.label == 1])
    clicks = np.flatnonzero(data.events.label == 1)
    pairs = data.user[clicks] * len(data.items) + data.events.item[clicks]
    repeat = ~np.isin(targets.rows, clicks[np.unique(pairs, return_index=True)[1]])
    masks = warm, ~warm, targets.zero_gap, ~targets.zero_gap, repeat
    return {name: mask for name, mask in zip(TARGET_SLICES, masks, strict=True) if mask.any()}
