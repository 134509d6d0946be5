"""The ranker gives each of a request's candidates its chance of a click."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..evaluation.figures import CLICKS
from ..ranker.algorithms import ALGORITHMS
from .role import Role

if TYPE_CHECKING:
    import polars as pl

    from ..answering.live import Live
    from ..answering.predictor import Predictor, Reranker
    from ..data.dataset import Dataset
    from ..evaluation.bootstrap import UserScores
    from ..evaluation.report import Estimate, Report
    from ..evaluation.settings import EvaluationSettings
    from ..ranker.click_model import ClickModel

_REFRESH_IMPRESSIONS = 5000


class RankerRole(Role["ClickModel"]):
    name, section, algorithms, figures = "ranker", "rankers", ALGORITHMS, CLICKS
    code = ("ranker", "training", "roles/ranker.py")
    needs_candidates, reads_impressions, evaluates_on_device = True, True, False

    def evaluate(
        self, model: "ClickModel", data: "Dataset", settings: "EvaluationSettings"
    ) -> "tuple[Report, UserScores]":
        from ..evaluation.clicks import evaluate_ranker

        report, scores = evaluate_ranker(model, data, settings)
        return report, scores[report.primary]

    def latency_ms(self, model: "ClickModel", data: "Dataset") -> float:
        from ..evaluation.cost import latency_ms

        return latency_ms(model, data)

    def refresh_outcomes(
        self, fresh: "ClickModel", evaluated: "ClickModel", data: "Dataset"
    ) -> "pl.DataFrame":
        import polars as pl

        from ..ranker.window import Window

        window = Window.of(fresh, data, data.info.test_start, _REFRESH_IMPRESSIONS)
        user, label = window.flat()
        new, old = (
            window.chances(one).ravel() for one in (fresh, evaluated.with_counts_like(fresh))
        )
        return pl.DataFrame({"user": user, "label": label, "new": new, "old": old})

    def refresh_gain(self, outcomes: "pl.DataFrame") -> "Estimate":
        from ..evaluation.refresh import log_loss_gain

        return log_loss_gain(outcomes)

    def extend(
        self, folder: Path, new: "pl.DataFrame", known: "pl.DataFrame", cache: Path
    ) -> "ClickModel":
        from ..content.items import Describer

        model = self.load(folder)
        text = Describer.load(folder).from_catalog(new, cache).vectors if model.reads_text else None
        return model.with_items(new, text, known)

    def predictor(
        self, folder: Path, version: int | None, live: "Live", reranker: "Reranker"
    ) -> "Predictor":
        from ..answering.ranking import RankerPredictor

        return RankerPredictor(self.load(folder), folder, version, live)
