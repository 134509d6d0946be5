"""Opening a stored model of either kind."""

from pathlib import Path

from .bundle import read_manifest
from .predictor import Blocked, Predictor
from .ranking import RankerPredictor
from .recommending import GeneratorPredictor, Reranker


def load_predictor(
    folder: Path,
    version: int | None = None,
    blocked: Blocked = frozenset,
    reranker: Reranker = lambda: None,
) -> Predictor:
    if read_manifest(folder).kind == "generator":
        return GeneratorPredictor(folder, version, blocked, reranker)
    return RankerPredictor(folder, version, blocked)
