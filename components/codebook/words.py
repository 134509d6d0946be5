"""TF-IDF over words and word pairs. It catches brands and part numbers, which embeddings blur."""

from typing import Self

import numpy as np
import polars as pl

from ..arrays import Floats, Ints
from ..settings import Settings

TERMS_AN_ITEM = 32
_MAX_TERMS = 50_000
_MAX_SHARE = 0.2


class Lexicon(Settings):
    """Terms that two or more items share. Number 0 is padding."""

    terms: list[str]
    weights: list[float]

    @classmethod
    def fit(cls, texts: pl.Series) -> Self:
        counts = _terms(texts).group_by("term").len()
        shared = counts.filter(pl.col("len").is_between(2, max(2, _MAX_SHARE * texts.count())))
        shared = shared.sort("len", "term", descending=[True, False]).head(_MAX_TERMS)
        weights = 1 + np.log(texts.count() / shared["len"].to_numpy())
        return cls(terms=shared["term"].to_list(), weights=weights.round(4).tolist())

    def encode(self, texts: pl.Series) -> tuple[Ints, Floats]:
        """Each text's rarest terms, and their weights at unit length: both [texts, most]."""
        known = pl.DataFrame(
            {"term": self.terms, "weight": self.weights}, {"term": pl.String, "weight": pl.Float32}
        ).with_row_index("number", offset=1)
        found = (
            _terms(texts)
            .join(known, on="term")
            .sort("row", "number", descending=[False, True])
            .with_columns(place=pl.int_range(pl.len()).over("row"))
            .filter(pl.col("place") < TERMS_AN_ITEM)
        )
        numbers = np.zeros((len(texts), TERMS_AN_ITEM if self.terms else 1), dtype=np.int64)
        weights = np.zeros(numbers.shape, dtype=np.float32)
        cells = found["row"].to_numpy(), found["place"].to_numpy()
        numbers[cells], weights[cells] = found["number"].to_numpy(), found["weight"].to_numpy()
        return numbers, weights / np.linalg.norm(weights, axis=1, keepdims=True).clip(min=1e-6)


def _terms(texts: pl.Series) -> pl.DataFrame:
    """Distinct (row, term) pairs."""
    words = (
        pl.DataFrame({"term": texts.str.to_lowercase().str.extract_all(r"\w+").list.head(200)})
        .with_row_index("row")
        .explode("term")
    )
    pairs = words.with_columns(term=pl.col("term") + " " + pl.col("term").shift(-1).over("row"))
    return pl.concat([words, pairs]).drop_nulls().unique()
