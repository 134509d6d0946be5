"""One generator variant in an experiment: training it, and scoring its results."""

import numpy as np
from chronorec.components.arrays import ranks_of
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.evaluation.bootstrap import UserScores
from chronorec.components.evaluation.metrics import hit, ndcg
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.components.generator.training.fitting import train_generator
from chronorec.components.generator.training.targets import Targets
from chronorec.flows.pipeline.stages import Stage

METRICS = {
    f"{name}@{k}": (metric, k) for k in (3, 5, 10) for name, metric in (("HR", hit), ("NDCG", ndcg))
}


def scores(results: list[dict], metric: str) -> UserScores:
    """The mean over seeds of each target's figure. The results share their test targets."""
    measure, k = METRICS[metric]
    values = np.mean([measure(np.array(result["ranks"]), k) for result in results], axis=0)
    return UserScores.of(np.array(results[0]["users"]), values, np.ones(len(values)))


def train_and_test(stage: Stage, settings: GeneratorSettings, seed: int) -> dict:
    data, content = stage.dataset("all"), stage.inputs("known").content()
    train = data.before(data.info.validation_start)
    codebook, health = fit_codebook(train, content.vectors, settings.codebook, seed)
    generator, curve = train_generator(data, content, codebook, settings, seed)
    targets = Targets.since(data, data.info.test_start, most=50_000)
    generator = generator.with_counts_of(data.before(data.info.test_start))
    return {
        "ranks": ranks_of(targets.item, generator.recommend(targets.queries, 10)[0]).tolist(),
        "users": np.unique(data.user[targets.rows], return_inverse=True)[1].tolist(),
        "health": health.model_dump(),
        "epochs": len(curve),
    }
