"""Opening a version inside its workspace, whose blocked items and champion ranker it uses."""

from pathlib import Path

from ..components.answering.loading import load_predictor
from ..components.answering.predictor import Predictor
from .blocklist import Blocklist
from .ledger import Ledger
from .locations import LEDGER


def load_in_workspace(root: Path, bundle: Path, number: int | None) -> Predictor:
    """The ranker is loaded when a request first needs it, and then stays as the generator does."""
    blocked, ranker = Blocklist(root / LEDGER).ids, None

    def champion_ranker() -> Predictor | None:
        nonlocal ranker
        if ranker is None and (champion := Ledger(root / LEDGER).champion("ranker")):
            ranker = load_predictor(root / champion.location, champion.number, blocked)
        return ranker

    return load_predictor(bundle, number, blocked, champion_ranker)
