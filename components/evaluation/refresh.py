"""Whether a refresh did harm. It has trained on the test window, so it should do no worse there.

The evaluation weights are given the refreshed model's counts, so that only the weights differ.
"""

from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..generator.model import Generator
from ..generator.training.targets import Targets
from ..ranker.model import Ranker
from .bootstrap import UserScores, estimate
from .clicks import Window
from .metrics import log_loss, ndcg, ranks_of
from .report import Estimate

_TARGETS, _IMPRESSIONS = 1000, 5000


def generator_gain(fresh: Generator, evaluated: Generator, data: Dataset) -> Estimate:
    """The rise in balanced NDCG@10."""
    unlisted = evaluated.network.content.blank(fresh.n_items - evaluated.n_items)
    targets = Targets.since(data, data.info.test_start, _TARGETS)
    recounted = replace(evaluated.with_items(unlisted), counts=fresh.counts)
    new, old = (
        ndcg(ranks_of(targets.item, model.recommend(targets.queries, 10)[0]), 10)
        for model in (fresh.limited_to(data.items), recounted.limited_to(data.items))
    )
    user = np.unique(data.user[targets.rows], return_inverse=True)[1]
    return estimate([UserScores.of(user, new - old, targets.balanced_weights)])[0]


def ranker_gain(fresh: Ranker, evaluated: Ranker, data: Dataset) -> Estimate:
    """The fall in log loss."""
    window = Window.of(fresh, data, data.info.test_start, _IMPRESSIONS)
    user, labels = window.flat()
    new, old = (
        log_loss(labels, window.chances(model).ravel())
        for model in (fresh, evaluated.with_facts(fresh.facts))
    )
    return estimate([UserScores.of(user, old - new, np.ones(len(user)))])[0]
