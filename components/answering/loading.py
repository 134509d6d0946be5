"""Opening a stored model of any role."""

from pathlib import Path

from ..roles import ROLES
from .bundle import read_manifest
from .live import Live
from .predictor import Predictor, Reranker


def load_predictor(
    folder: Path,
    version: int | None = None,
    live: Live | None = None,
    reranker: Reranker = lambda: None,
) -> Predictor:
    return ROLES[read_manifest(folder).kind].predictor(folder, version, live or Live(), reranker)
