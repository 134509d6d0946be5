"""Opening a stored model of either kind."""

from pathlib import Path

from .bundle import read_manifest
from .live import Live
from .predictor import Predictor
from .ranking import RankerPredictor
from .recommending import GeneratorPredictor, Reranker


def load_predictor(
    folder: Path,
    version: int | None = None,
    live: Live | None = None,
    reranker: Reranker = lambda: None,
) -> Predictor:
    if read_manifest(folder).kind == "generator":
        return GeneratorPredictor(folder, version, live or Live(), reranker)
    return RankerPredictor(folder, version, live or Live())
