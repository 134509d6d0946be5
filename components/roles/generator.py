"""The generator finds a user's next items in the whole catalogue."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..evaluation.figures import NEXT_ITEM
from ..generator.algorithms import ALGORITHMS
from .role import Role

if TYPE_CHECKING:
    import polars as pl

    from ..answering.live import Live
    from ..answering.predictor import Predictor, Reranker
    from ..data.dataset import Dataset
    from ..evaluation.bootstrap import UserScores
    from ..evaluation.report import Estimate, Report
    from ..evaluation.settings import EvaluationSettings
    from ..generator.recommender import Recommender

_REFRESH_TARGETS = 1000


class GeneratorRole(Role["Recommender"]):
    name, section, algorithms, figures = "generator", "generators", ALGORITHMS, NEXT_ITEM
    code = ("codebook", "content", "generator", "training", "roles/generator.py")
    needs_candidates, reads_impressions, evaluates_on_device = False, False, True
    reranked_by = "ranker"

    def evaluate(
        self, model: "Recommender", data: "Dataset", settings: "EvaluationSettings"
    ) -> "tuple[Report, UserScores]":
        from ..evaluation.next_item import evaluate_generator

        return evaluate_generator(model, data, settings)

    def latency_ms(self, model: "Recommender", data: "Dataset") -> float:
        from ..evaluation.cost import full_history, median_ms

        query = full_history(data, model.history_length, model.n_items)
        return median_ms(lambda: model.recommend(query, 10), repeats=9)

    def refresh_outcomes(
        self, fresh: "Recommender", evaluated: "Recommender", data: "Dataset"
    ) -> "pl.DataFrame":
        import numpy as np
        import polars as pl

        from ..arrays import ranks_of
        from ..generator.training.targets import Targets

        targets = Targets.since(data, data.info.test_start, _REFRESH_TARGETS)
        recounted = replace(evaluated.grown_to(fresh.n_items), counts=fresh.counts)
        new, old = (
            ranks_of(targets.item, model.limited_to(data.items).recommend(targets.queries, 10)[0])
            for model in (fresh, recounted)
        )
        user = np.unique(data.user[targets.rows], return_inverse=True)[1]
        weight = targets.balanced_weights
        return pl.DataFrame({"user": user, "weight": weight, "new": new, "old": old})

    def refresh_gain(self, outcomes: "pl.DataFrame") -> "Estimate":
        from ..evaluation.refresh import ndcg_gain

        return ndcg_gain(outcomes)

    def extend(
        self, folder: Path, new: "pl.DataFrame", known: "pl.DataFrame", cache: Path
    ) -> "Recommender":
        from ..content.items import Describer

        model = self.load(folder)
        vectors = model.texts.content.vectors
        return model.with_items(Describer.load(folder).describe(new, known, vectors, cache))

    def predictor(
        self, folder: Path, version: int | None, live: "Live", reranker: "Reranker"
    ) -> "Predictor":
        from ..answering.recommending import GeneratorPredictor

        return GeneratorPredictor(self.load(folder), folder, version, live, reranker)
