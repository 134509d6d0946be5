"""The public data sets that `chronorec data get` knows, as their publishers offer them."""

import re
from typing import NamedTuple

from ...components.errors import ChronoRecError


class PublicData(NamedTuple):
    urls: tuple[str, ...]
    events: tuple[str, ...]
    """The names of the files that are kept, as is `items`."""
    items: str | None
    terms: str
    options: tuple[str, ...] = ()
    """For `init`."""


_GROUPLENS = (
    "MovieLens, by GroupLens at the University of Minnesota (Harper and Konstan 2015). For "
    "research, with acknowledgement. Commercial use needs their permission. The README in the "
    "download has the terms in full: https://grouplens.org/datasets/movielens/"
)
_KUAIRAND = (
    "KuaiRand (Gao et al. 2022), under CC BY-SA 4.0: give credit, and share what you derive under "
    "the same licence. https://kuairand.com"
)
_MERREC = (
    "MerRec, by Mercari (Li et al. 2025), under CC BY-NC 4.0: give credit, and make no commercial "
    "use of it. This is its first file only. https://huggingface.co/datasets/mercari-us/merrec"
)
_AMAZON = (
    "Amazon reviews, collected by the McAuley Lab at UC San Diego ({}). They are offered for "
    "research, with a citation, and we know of no licence for other use. {}"
)
_LAB = "https://mcauleylab.ucsd.edu/public_datasets/data"
_SNAP = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles"
_AMAZON_EDITIONS = {
    "2014": (
        f"{_SNAP}/reviews_{{}}_5.json.gz",
        f"{_SNAP}/meta_{{}}.json.gz",
        _AMAZON.format(
            "He and McAuley 2016", "https://cseweb.ucsd.edu/~jmcauley/datasets/amazon/links.html"
        ),
    ),
    "2018": (
        f"{_LAB}/amazon_v2/categoryFilesSmall/{{}}_5.json.gz",
        f"{_LAB}/amazon_v2/metaFiles2/meta_{{}}.json.gz",
        _AMAZON.format(
            "Ni, Li and McAuley 2019", "https://cseweb.ucsd.edu/~jmcauley/datasets/amazon_v2/"
        ),
    ),
    "2023": (
        f"{_LAB}/amazon_2023/raw/review_categories/{{}}.jsonl.gz",
        f"{_LAB}/amazon_2023/raw/meta_categories/meta_{{}}.jsonl.gz",
        _AMAZON.format("Hou et al. 2024", "https://amazon-reviews-2023.github.io"),
    ),
}


def _movielens(archive: str, events: str, items: str, *options: str) -> PublicData:
    url = f"https://files.grouplens.org/datasets/movielens/{archive}.zip"
    return PublicData((url,), (events,), items, _GROUPLENS, options)


def _kuairand(size: str) -> PublicData:
    logs = (f"log_standard_{days}_{size.lower()}.csv" for days in ("4_08_to_4_21", "4_22_to_5_08"))
    return PublicData(
        (f"https://zenodo.org/records/10439422/files/KuaiRand-{size}.tar.gz",),
        tuple(logs),
        f"video_features_basic_{size.lower()}.csv",
        _KUAIRAND,
        ("--context-cols", "tab"),
    )


_MERREC_FILE = "000000000000.parquet"
_FIXED = {
    "movielens-small": _movielens("ml-latest-small", "ratings.csv", "movies.csv"),
    "movielens-100k": _movielens("ml-100k", "u.data", "u.item", "--encoding", "latin-1"),
    "movielens-1m": _movielens("ml-1m", "ratings.dat", "movies.dat", "--encoding", "latin-1"),
    "movielens-25m": _movielens("ml-25m", "ratings.csv", "movies.csv"),
    "kuairand-pure": _kuairand("Pure"),
    "kuairand-1k": _kuairand("1K"),
    "mercari": PublicData(
        (
            f"https://huggingface.co/datasets/mercari-us/merrec/resolve/main/20230501/{_MERREC_FILE}",
        ),
        (_MERREC_FILE,),
        None,
        _MERREC,
    ),
}
NAMES = [*_FIXED, *(f"amazon-{year}-CATEGORY" for year in _AMAZON_EDITIONS)]


def public_data(name: str) -> PublicData:
    if amazon := re.fullmatch(r"amazon-(2014|2018|2023)-([A-Za-z_]+)", name):
        *patterns, terms = _AMAZON_EDITIONS[amazon[1]]
        urls = tuple(pattern.format(amazon[2]) for pattern in patterns)
        events, items = (url.rpartition("/")[2] for url in urls)
        return PublicData(urls, (events,), items, terms)
    if name not in _FIXED:
        raise ChronoRecError(
            f"There is no data set {name!r}. There are: {', '.join(NAMES)}. A category is spelled "
            "as Amazon's files have it, such as Office_Products."
        )
    return _FIXED[name]
