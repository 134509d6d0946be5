"""Whether a refresh did harm. It has trained on the test window, so it should do no worse there.

The gate works this out from stored outcomes, so that a change to a metric repeats no training.
"""

import numpy as np
import polars as pl

from .bootstrap import UserScores, estimate
from .metrics import log_loss, ndcg
from .report import Estimate


def ndcg_gain(ranks: pl.DataFrame) -> Estimate:
    """The rise in balanced NDCG@10."""
    user, weight, new, old = (ranks[name].to_numpy() for name in ("user", "weight", "new", "old"))
    return estimate([UserScores.of(user, ndcg(new, 10) - ndcg(old, 10), weight)])[0]


def log_loss_gain(chances: pl.DataFrame) -> Estimate:
    """The fall in log loss."""
    user, label, new, old = (chances[name].to_numpy() for name in ("user", "label", "new", "old"))
    fall = log_loss(label, old) - log_loss(label, new)
    return estimate([UserScores.of(user, fall, np.ones(len(user)))])[0]
