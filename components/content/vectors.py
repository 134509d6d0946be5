"""Unit vectors for items: from text embeddings, or else from attributes and co-occurrence."""

import numpy as np
import polars as pl
from scipy import sparse

from ..arrays import Floats, Ints
from ..data.catalog import ATTRIBUTE
from ..data.dataset import Dataset
from ..data.vocabulary import fit_vocabularies

_MAX_FACTORS = 64
_MAX_STEPS = 30
_NEARLY_ONE = 0.9
_CLICKS_FOR_HALF = 10
_PAIRS = 10_000


def fit_half_whitening(vectors: Floats, width: int) -> tuple[Floats, Floats]:
    """A mean and a projection that halve the spread of the log variances.

    Without it, a few directions that all titles share would rule the cosine.
    """
    mean = vectors.mean(axis=0, dtype=np.float64)
    variance, directions = np.linalg.eigh((vectors - mean).T @ (vectors - mean))
    rounding = len(vectors) * 1e-12  # whitening would blow it up to look like a difference
    keep = np.flatnonzero(variance > max(variance[-1] * 1e-6, rounding))[::-1][:width]
    return mean, directions[:, keep] / (variance[keep] / variance[-1]) ** 0.25


def vectors_by_attributes(new: pl.DataFrame, known: pl.DataFrame, vectors: Floats) -> Floats:
    """For each new item, the mean direction of the known items that share each of its values."""
    total = np.zeros((len(new), vectors.shape[1]))
    for vocabulary in fit_vocabularies(known, ATTRIBUTE):
        codes, sums = (
            vocabulary.encode(known[vocabulary.column]),
            np.zeros((vocabulary.size, total.shape[1])),
        )
        np.add.at(sums, codes[codes > 0], vectors[codes > 0])
        counts = np.bincount(codes, minlength=vocabulary.size).clip(min=1)
        total += (sums / counts[:, None])[vocabulary.encode(new[vocabulary.column])]
    return unit(total)


def vectors_without_text(train: Dataset, width: int) -> Floats:
    n_items, width = len(train.items), min(width // 2, _MAX_FACTORS)
    clicked = train.events.label == 1
    clicks = np.bincount(train.events.item[clicked], minlength=n_items)[:, None]
    together = _factors(train.events.item[clicked], train.user[clicked], n_items, width)
    # A few clicks say little, so such an item leans on its attributes.
    blocks = [together * clicks / (clicks + _CLICKS_FOR_HALF)]
    items, features, offset = [], [], 0
    for vocabulary in fit_vocabularies(train.items, ATTRIBUTE):
        codes = vocabulary.encode(train.items[vocabulary.column])
        items.append(np.flatnonzero(codes))
        features.append(codes[codes > 0] + offset)
        offset += vocabulary.size
    if sum(map(len, items)):
        blocks.append(_factors(np.concatenate(items), np.concatenate(features), n_items, width))
    return unit(np.concatenate(blocks, axis=1))


def _factors(items: Ints, features: Ints, n_items: int, width: int) -> Floats:
    """The leading factors of an item-by-feature count matrix, scaled by both degrees.

    Each disconnected part of a log has a singular value of 1. Where there are many, exact factors
    would only name a few of them, and leave each a single point, so the iteration stops before.
    """
    weights = 1 / np.sqrt(np.bincount(items)[items] * np.bincount(features)[features])
    matrix = sparse.csr_array((weights, (items, features)), shape=(n_items, features.max() + 1))
    start = np.random.default_rng(0).normal(size=(n_items, min(width, *matrix.shape)))
    basis = np.linalg.qr(start)[0]
    for _ in range(_MAX_STEPS):
        basis, growth = np.linalg.qr(matrix @ (matrix.T @ basis))
        if np.median(np.abs(growth.diagonal())) > _NEARLY_ONE:
            break
    return unit(matrix @ np.linalg.qr(matrix.T @ basis)[0])


def random_vectors(n_items: int, width: int) -> Floats:
    return unit(np.random.default_rng(0).normal(size=(n_items, min(width, _MAX_FACTORS))))


def share_alike(vectors: Floats, cosine: float) -> float:
    """Of random pairs of the vectors that are not 0, the share with a cosine beyond ±`cosine`."""
    if len(rows := np.flatnonzero(vectors.any(axis=1))) < 2:
        return 1.0
    random = np.random.default_rng(0)
    one = random.integers(len(rows), size=_PAIRS)
    other = (one + random.integers(1, len(rows), size=_PAIRS)) % len(rows)
    return float((np.abs(np.vecdot(vectors[rows[one]], vectors[rows[other]])) > cosine).mean())


def unit(vectors: Floats) -> Floats:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(norms > 1e-6, vectors / norms.clip(min=1e-6), 0).astype(np.float32)
