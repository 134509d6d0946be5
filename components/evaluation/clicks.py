"""Evaluating a ranker beside the baselines."""

from dataclasses import replace

import numpy as np

from ..arrays import Ints
from ..data.dataset import Dataset
from ..ranker.impressions import Impressions
from ..ranker.model import Ranker
from ..ranker.negatives import NEGATIVES
from ..ranker.training import with_bursts_of
from .baselines import click_baselines
from .bootstrap import UserScores, estimate_table
from .metrics import auc, gauc, log_loss
from .report import MODEL, Report
from .settings import EvaluationSettings

PRIMARY = "log loss"


def evaluate_ranker(
    ranker: Ranker, data: Dataset, settings: EvaluationSettings
) -> tuple[Report, UserScores]:
    """The report, and each test user's part of the primary metric."""
    known = data.before(data.info.test_start)
    _, shown, candidates, labels = _window(ranker, known, data.info.validation_start, settings)
    validation = log_loss(labels, ranker.probabilities(shown.queries, candidates, shown.context))

    ranker = with_bursts_of(ranker, known)
    rows, shown, candidates, labels = _window(ranker, data, data.info.test_start, settings)
    running = {MODEL: ranker.probabilities(shown.queries, candidates, shown.context)}
    running |= click_baselines(known, candidates)
    queries = shown.queries
    known_before = np.concatenate([[0], np.cumsum(data.events.time < data.info.test_start)])
    at_cutoff = replace(
        queries, end=queries.start + known_before[queries.end] - known_before[queries.start]
    )
    frozen = running | {MODEL: ranker.probabilities(at_cutoff, candidates, shown.context)}

    user = np.unique(data.user[rows], return_inverse=True)[1].repeat(labels.shape[1])
    labels = labels.ravel()
    table = {}
    for name, probabilities in running.items():
        flat = probabilities.ravel()
        row = {PRIMARY: UserScores.of(user, log_loss(labels, flat), np.ones(len(user)))}
        if not labels.all():
            row["auc"] = auc(user, labels, flat)
            row["gauc running"] = gauc(user, labels, flat)
            row["gauc frozen"] = gauc(user, labels, frozen[name].ravel())
        table[name] = {metric: scores for metric, scores in row.items() if scores.weight.any()}
    sampled = (
        f"The log has no labels, so each event is set against {NEGATIVES} sampled negatives. "
        "Scores order items, and are not click probabilities."
    )
    report = Report(
        primary=PRIMARY,
        higher_is_better=False,
        floor="base rate",
        validation=float(validation.mean()),
        test=estimate_table(table),
        users=int(user.max()) + 1,
        targets={"all": len(rows)},
        notes=[] if data.info.labelled else [sampled],
    )
    return report, table[MODEL][PRIMARY]


def _window(
    ranker: Ranker, data: Dataset, cutoff: int, settings: EvaluationSettings
) -> tuple[Ints, Impressions, Ints, Ints]:
    """Rows from the cutoff on, with candidates and labels that are the same for every variant."""
    rows = data.sample_since(cutoff, settings.max_targets)
    shown = Impressions.at(data, rows, ranker.network.schema)
    return rows, shown, *shown.problems(np.arange(len(rows)), np.random.default_rng(0))
