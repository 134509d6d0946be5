"""Metrics, worked out for each row or user."""

import numpy as np
import polars as pl

from ..arrays import Floats, Ints, sum_by
from .bootstrap import UserScores


def hit(ranks: Floats, k: int) -> Floats:
    return (ranks <= k).astype(float)


def ndcg(ranks: Floats, k: int) -> Floats:
    return hit(ranks, k) / np.log2(ranks + 1)


def log_loss(labels: Ints, probabilities: Floats) -> Floats:
    clipped = probabilities.astype(float).clip(1e-7, 1 - 1e-7)
    return -np.log(np.where(labels == 1, clipped, 1 - clipped))


def auc(user: Ints, labels: Ints, scores: Floats) -> UserScores:
    """The share of unclicked rows, of any user, that each click outranks. Ties count half.

    A user's part also holds how far their unclicked rows move the mean (DeLong's linear form).
    Those terms sum to 0, and without them the interval would be too narrow.
    """
    clicked, parts = labels == 1, np.zeros(len(labels))
    if clicked.any():
        parts[clicked] = _share_below(scores[clicked], scores[~clicked])
        outranked = 1 - _share_below(scores[~clicked], scores[clicked])
        parts[~clicked] = (outranked - outranked.mean()) * clicked.sum() / len(outranked)
    return UserScores(sum_by(user, parts), sum_by(user, labels))


def _share_below(scores: Floats, others: Floats) -> Floats:
    others = np.sort(others)
    below = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return np.asarray(below / (2 * len(others)))


def gauc(user: Ints, labels: Ints, scores: Floats) -> UserScores:
    """Each user's own AUC, weighted by their rows. A user with one kind of label has none."""
    label = pl.col("label").cast(pl.Float64)
    clicks, misses = label.sum(), (1 - label).sum()
    rank_sum = (pl.col("score").rank("average") * label).sum()
    users = (
        pl.DataFrame({"user": user, "label": labels, "score": scores})
        .group_by("user")
        .agg(auc=(rank_sum - clicks * (clicks + 1) / 2) / (clicks * misses), rows=pl.len())
        .sort("user")
    )
    weight = np.where(users["auc"].is_finite(), users["rows"], 0).astype(float)
    return UserScores(np.nan_to_num(users["auc"].to_numpy()) * weight, weight)
