"""Vectors from spelling, for text that the model cannot read and would map to one point."""

import numpy as np
import polars as pl

from ..arrays import Floats
from ..codebook.settings import ENGLISH_MODEL
from .languages import MULTILINGUAL_MODEL, share_not_latin
from .text import share_unknown
from .vectors import unit


def share_unread(texts: pl.Series, model: str) -> Floats:
    """How much of each text is in a script that the model cannot read."""
    if model == MULTILINGUAL_MODEL:
        return np.zeros(len(texts))
    shares = share_not_latin(texts).to_numpy(writable=True)
    if model != ENGLISH_MODEL and len(rows := np.flatnonzero(shares)):
        shares[rows] = share_unknown(texts[rows], model)
    return shares


def with_spelling(vectors: Floats, texts: pl.Series, shares: Floats) -> Floats:
    """With each text's hashed character n-grams mixed in, by its share."""
    if not len(rows := np.flatnonzero(shares)):
        return vectors
    # Imported late: it takes a second, and English catalogues never need it.
    from sklearn.feature_extraction.text import HashingVectorizer

    hashing = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 3), n_features=vectors.shape[1])
    spelled = hashing.transform(texts[rows].str.normalize("NFKC")).toarray()
    mixed, share = vectors.copy(), shares[rows, None]
    mixed[rows] = unit(np.sqrt(1 - share) * vectors[rows] + np.sqrt(share) * spelled)
    return mixed
