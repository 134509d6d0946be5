"""Choosing the text model by the language of the catalogue."""

import polars as pl

from ..codebook.settings import ENGLISH_MODEL

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The multilingual model is slower, and a little worse on English, so a few titles do not call it.
_LEAST_SHARE = 0.1
_LETTERS_READ = 200
_NOT_LATIN = r"[\p{L}\p{M}--\p{Latin}\p{Common}\p{Inherited}]"
_ENGLISH = r"\b(the|and|of|for|with|to|from|your|how|is)\b"
# An accent, or a short word of a common language that English titles do not use.
_OTHER_LATIN = (
    r"[\p{Latin}--a-z]|[a-z]\p{M}|\b(de|da|em|com|para|sem|del|con|el|los|las|di|della|il|le|les"
    r"|du|des|et|pour|avec|der|das|und|mit|aus|von|het|een|voor|och|og|til|dla|ve|dan|untuk|dengan"
    r"|yang)\s"
)


def choose_model(texts: pl.Series, named: str) -> str:
    """The default gives way where it cannot read the catalogue. Any other model stays."""
    if named != ENGLISH_MODEL:
        return named
    starts = texts.drop_nulls().unique().str.slice(0, _LETTERS_READ).str.to_lowercase()
    # One letter alone is a symbol, as in 10 kΩ.
    not_latin, other_latin, english = (
        int(starts.str.contains(sign).sum())
        for sign in (_NOT_LATIN + "{2}", _OTHER_LATIN, _ENGLISH)
    )
    # The English model half reads Latin letters, so those languages must also outnumber English.
    foreign = not_latin + other_latin * (other_latin > english)
    return MULTILINGUAL_MODEL if foreign > _LEAST_SHARE * len(starts) else named


def share_not_latin(texts: pl.Series) -> pl.Series:
    """Of each text's letters and digits."""
    return texts.str.count_matches(_NOT_LATIN) / texts.str.count_matches(r"\w").clip(1)
