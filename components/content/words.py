"""TF-IDF over words and word pairs. It catches brands and part numbers, which embeddings blur."""

from typing import Literal, Self

import numpy as np
import polars as pl

from ..arrays import Floats, Ints
from ..settings import Settings

TERMS_AN_ITEM = 32
_MAX_TERMS = 50_000
_MAX_WORDS = 200
_MAX_SHARE = 0.2

Splitting = Literal["spaces", "scripts"]
# Scripts that put no spaces between words. Korean has some, but joins nouns and their particles.
_UNSPACED = "".join(
    rf"\p{{{script}}}"
    for script in ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
)
_WORD = rf"[{_UNSPACED}ー]\p{{M}}*|[\w--{_UNSPACED}ー]+"
# What writers may leave out: Arabic and Hebrew vowels, the tatweel, and the dot of a lowered İ.
_OPTIONAL = r"[\p{M}&&[\u0591-\u06ed]]|[\u0640\u0307]"


class Lexicon(Settings):
    """Terms that two or more items share. Number 0 is padding."""

    terms: list[str]
    weights: list[float]
    splitting: Splitting = "spaces"
    """scripts takes each character of a script without spaces as a word. Older lexicons do not."""

    @classmethod
    def fit(cls, texts: pl.Series) -> Self:
        counts = _terms(texts, "scripts").group_by("term").len()
        shared = counts.filter(pl.col("len").is_between(2, max(2, _MAX_SHARE * texts.count())))
        shared = shared.sort("len", "term", descending=[True, False]).head(_MAX_TERMS)
        weights = 1 + np.log(texts.count() / shared["len"].to_numpy())
        return cls(
            terms=shared["term"].to_list(), weights=weights.round(4).tolist(), splitting="scripts"
        )

    def encode(self, texts: pl.Series) -> tuple[Ints, Floats]:
        """Each text's rarest terms, and their weights at unit length: both [texts, most]."""
        known = pl.DataFrame(
            {"term": self.terms, "weight": self.weights}, {"term": pl.String, "weight": pl.Float32}
        ).with_row_index("number", offset=1)
        found = (
            _terms(texts, self.splitting)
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


def _terms(texts: pl.Series, splitting: Splitting) -> pl.DataFrame:
    """Distinct (row, term) pairs."""
    split = texts.str.to_lowercase().str.extract_all(r"\w+").list.head(_MAX_WORDS)
    if splitting == "scripts":
        # Symbols are gone by now, or normalizing would join a ™ to its word as "tm".
        plain = split.list.join(" ").str.normalize("NFKC").str.replace_all(_OPTIONAL, "")
        split = plain.str.extract_all(_WORD).list.head(_MAX_WORDS)
    words = pl.DataFrame({"term": split}).with_row_index("row").explode("term")
    pairs = words.with_columns(term=pl.col("term") + " " + pl.col("term").shift(-1).over("row"))
    return pl.concat([words, pairs]).drop_nulls().unique()
