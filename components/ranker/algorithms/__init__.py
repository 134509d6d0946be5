"""The ranker's algorithms: the name that a variant gives, and the class in this folder."""

from ...algorithm import Algorithms

ALGORITHMS = Algorithms(
    __name__,
    {
        "dte": "dte.DteRanker",
        "base-rate": "baselines.BaseRate",
        "item-click-rate": "baselines.ItemClickRate",
    },
)
