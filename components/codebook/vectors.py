"""One unit vector for each item: from its text, or else from attributes and co-occurrence."""

from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..data.ingest import ATTRIBUTE
from ..data.vocabulary import fit_vocabularies
from .settings import EmbedSettings
from .text import embed_texts

_BEHAVIOUR_WIDTH = 64


def item_vectors(train: Dataset, settings: EmbedSettings, cache: Path) -> tuple[Floats, int]:
    """[items, width], and how many texts had to be embedded. An item with nothing known is 0."""
    texts = train.items["text"]
    if texts.n_unique() < 3:
        return _vectors_without_text(train, min(settings.width // 2, _BEHAVIOUR_WIDTH)), 0
    embedded, n_new = embed_texts(texts.drop_nulls(), settings.model, cache)
    whitened = half_whiten(embedded, settings.width)
    vectors = np.zeros((len(texts), whitened.shape[1]), dtype=np.float32)
    vectors[texts.is_not_null().to_numpy()] = whitened
    return vectors, n_new


def half_whiten(vectors: Floats, width: int) -> Floats:
    """Centre, and halve the spread of the log variances, so no few directions rule the cosine."""
    centred = vectors.astype(np.float64) - vectors.mean(axis=0, dtype=np.float64)
    variance, directions = np.linalg.eigh(centred.T @ centred)
    keep = np.flatnonzero(variance > variance[-1] * 1e-6)[::-1][:width]
    return _unit(centred @ directions[:, keep] / variance[keep] ** 0.25)


def _vectors_without_text(train: Dataset, width: int) -> Floats:
    n_items = len(train.items)
    clicked = train.events.label == 1
    blocks = [_factors(train.events.item[clicked], train.user[clicked], n_items, width)]
    items, features, offset = [], [], 0
    for vocabulary in fit_vocabularies(train.items, ATTRIBUTE):
        codes = vocabulary.encode(train.items[vocabulary.column])
        items.append(np.flatnonzero(codes))
        features.append(codes[codes > 0] + offset)
        offset += vocabulary.size
    if sum(map(len, items)):
        blocks.append(_factors(np.concatenate(items), np.concatenate(features), n_items, width))
    return _unit(np.concatenate(blocks, axis=1))


def _factors(items: Ints, features: Ints, n_items: int, width: int) -> Floats:
    """The leading factors of an item-by-feature count matrix, scaled by both degrees."""
    weights = 1 / np.sqrt(np.bincount(items)[items] * np.bincount(features)[features])
    matrix = sparse.csr_array((weights, (items, features)), shape=(n_items, features.max() + 1))
    if min(matrix.shape) <= 2 * width:
        left, strength, _ = np.linalg.svd(matrix.toarray(), full_matrices=False)
        return _unit((left * strength)[:, :width])
    left, strength, _ = svds(matrix, k=width, rng=np.random.default_rng(0))
    return _unit(left * strength)


def _unit(vectors: Floats) -> Floats:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(norms > 1e-6, vectors / norms.clip(min=1e-6), 0).astype(np.float32)
