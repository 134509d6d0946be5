"""The generator's algorithms: the name that a variant gives, and the class in this folder."""

from ...algorithm import Algorithms

ALGORITHMS = Algorithms(
    __name__,
    {
        "hybrid": "hybrid.Hybrid",
        "popularity": "baselines.Popularity",
        "trend": "baselines.Trend",
        "favourites": "baselines.Favourites",
        "nearest-text": "baselines.NearestText",
        "transitions": "transitions.Transitions",
    },
)
