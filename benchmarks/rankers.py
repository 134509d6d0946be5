"""One ranker variant in an experiment: training it, and scoring its results."""

import numpy as np
from chronorec.components.evaluation.bootstrap import UserScores
from chronorec.components.evaluation.clicks import evaluate_ranker
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import train_ranker
from chronorec.flows.pipeline.stages import Stage


def scores(results: list[dict], metric: str) -> UserScores:
    """The mean over seeds of each user's part. The results share their test users."""
    return UserScores(*np.mean([result["scores"][metric] for result in results], axis=0))


def train_and_test(stage: Stage, settings: RankerSettings, seed: int) -> dict:
    data = stage.dataset("all")
    ranker, curve = train_ranker(data, settings, seed, stage.inputs("known").text_vectors())
    report, by_user = evaluate_ranker(ranker, data, stage.plan.evaluation)
    return {
        "scores": {name: [s.total.tolist(), s.weight.tolist()] for name, s in by_user.items()},
        "report": report.model_dump(),
        "epochs": len(curve),
    }
