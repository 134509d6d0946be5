"""Opening a version inside its workspace, whose blocks, feedback and champion ranker it uses."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ..components.answering.live import Live
from ..components.answering.loading import load_predictor
from ..components.answering.predictor import Predictor
from ..components.data.feedback import Feedback
from .bundles import local_bundle
from .ledger import Ledger


class LedgerLive(Live):
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

    def blocked(self) -> Collection[str]:
        return self.ledger.blocklist.ids()

    def feedback(self, user_ids: Collection[str]) -> Mapping[str, list[Feedback] | None]:
        return self.ledger.feedback.newest(user_ids) if user_ids else {}


def load_in_workspace(root: Path, ledger: Ledger, bundle: Path, number: int | None) -> Predictor:
    """The ranker is loaded when a request first needs it, and then stays as the generator does."""
    live, ranker = LedgerLive(ledger), None

    def champion_ranker() -> Predictor | None:
        nonlocal ranker
        if ranker is None and (champion := ledger.champion("ranker")):
            ranker = load_predictor(local_bundle(root, ledger, champion), champion.number, live)
        return ranker

    return load_predictor(bundle, number, live, champion_ranker)
