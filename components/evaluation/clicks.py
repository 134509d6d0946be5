"""Evaluating a ranker beside the baselines."""

import numpy as np

from ..arrays import Bools, Floats
from ..data.dataset import Dataset
from ..ranker.algorithms.baselines import BaseRate, ItemClickRate
from ..ranker.click_model import ClickModel
from ..ranker.model import Ranker
from ..ranker.negatives import NEGATIVES
from ..ranker.rate_model import RateModel
from ..ranker.window import Window
from .bootstrap import UserScores, estimate, estimate_table
from .calibration import calibration_error, predicted_over_observed, reliability
from .cost import size_of
from .metrics import auc, gauc, log_loss
from .report import MODEL, Report
from .settings import EvaluationSettings
from .time_use import describe_time_use
from .user_groups import user_groups

PRIMARY = "log loss"
BASELINES = {
    "base rate": BaseRate(algorithm="base-rate"),
    "item click rate": ItemClickRate(algorithm="item-click-rate"),
}
_BY_GROUP = (PRIMARY, "gauc running", "gauc frozen")


def evaluate_ranker(
    ranker: ClickModel, data: Dataset, settings: EvaluationSettings
) -> tuple[Report, dict[str, UserScores]]:
    """The report, and each test user's part of each of the model's metrics.

    Rates are counted up to the test cutoff. A burst reads only earlier days, and is kept current.
    """
    cutoff, most = data.info.test_start, settings.max_targets
    known = data.before(cutoff)
    validation = Window.of(ranker, known, data.info.validation_start, most)
    validation_loss = log_loss(validation.labels, validation.chances(ranker)).mean()

    ranker, test = ranker.with_counts_of(known, data), Window.of(ranker, data, cutoff, most)
    running = {MODEL: test.chances(ranker)}
    for name, baseline in BASELINES.items():
        running[name] = test.chances(RateModel(baseline, baseline.rates(known), data.info.labelled))
    frozen = running | {MODEL: test.chances(ranker, histories_end=cutoff)}
    table = {name: _scores(test, running[name], frozen[name]) for name in running}
    groups = user_groups(data, np.unique(data.user[test.rows]))
    table[MODEL] |= _by_group(table[MODEL], groups)
    estimates = estimate_table(table)
    user, labels = test.flat()
    for name, chances in running.items():
        estimates[name]["calibration error"] = calibration_error(user, labels, chances.ravel())
    sampled = (
        f"The log has no labels, so each event is set against {NEGATIVES} sampled negatives. "
        "Scores order items, and are not click probabilities."
    )
    sizes = {group: int(chosen[test.user].sum()) for group, chosen in groups.items()}
    report = Report(
        primary=PRIMARY,
        higher_is_better=False,
        floor="base rate",
        validation=float(validation_loss),
        test=estimates,
        users=int(user.max()) + 1,
        targets={"all": len(test.rows)} | sizes,
        notes=[] if data.info.labelled else [sampled],
        over_floor=estimate([table[MODEL][PRIMARY].minus(table["base rate"][PRIMARY])])[0],
        reliability=reliability(labels, running[MODEL].ravel()),
    )
    if isinstance(ranker, Ranker):
        shown, report.size = test.shown, size_of(ranker)
        report.time_use = describe_time_use(ranker, shown.queries, test.user, shown.context)
    return report, table[MODEL]


def _scores(window: Window, running: Floats, frozen: Floats) -> dict[str, UserScores]:
    (user, labels), chances = window.flat(), running.ravel()
    scores = {PRIMARY: UserScores.of(user, log_loss(labels, chances), np.ones(len(user)))}
    if not labels.all():
        scores["auc"] = auc(user, labels, chances)
        scores["gauc running"] = gauc(user, labels, chances)
        scores["gauc frozen"] = gauc(user, labels, frozen.ravel())
    scores["predicted/observed"] = predicted_over_observed(user, labels, chances)
    return {metric: found for metric, found in scores.items() if found.weight.any()}


def _by_group(scores: dict[str, UserScores], groups: dict[str, Bools]) -> dict[str, UserScores]:
    return {
        f"{metric} {group}": UserScores(found.total * chosen, found.weight * chosen)
        for metric, found in scores.items()
        for group, chosen in groups.items()
        if metric in _BY_GROUP and found.weight[chosen].any()
    }
