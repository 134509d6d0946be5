"""Training and calibrating a ranker, and refreshing it through the newest event."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..arrays import Ints
from ..data.dataset import Dataset
from ..data.times import SECOND
from ..training.batching import shuffled_batches, with_replay
from ..training.loop import Epoch, fine_tune, fit, seeded
from ..training.minimize import minimize
from .features import ItemFacts, Schema
from .impressions import Impressions
from .model import Ranker
from .network import RankerNetwork, TimeScales
from .settings import RankerSettings

_VALIDATION_ROWS = 50_000
_CALIBRATION_PRIOR = 20.0


class ClickObjective:
    """With `since`, an epoch is the newer rows, and as many older ones again."""

    def __init__(self, ranker: Ranker, data: Dataset, since: int | None = None) -> None:
        self.ranker, self.settings = ranker, ranker.network.settings
        self.shown = Impressions.at(data, np.arange(len(data.table)), ranker.network.schema)
        self.since, self.batch_size = since, self.settings.batch_size_for(len(data.table))

    def batches(self, random: np.random.Generator) -> list[Ints]:
        queries = self.shown.queries
        rows = with_replay(queries.time, self.since, random)
        lengths = np.minimum(queries.lengths[rows], self.settings.history)
        return [
            rows[at]
            for at in shuffled_batches(lengths, np.ones_like(rows), self.batch_size, random)
        ]

    def loss(self, rows: Ints, random: np.random.Generator) -> Tensor:
        candidates, labels = self.shown.problems(rows, random)
        logits = self.ranker.forward(self.shown.queries[rows], candidates, self.shown.context[rows])
        return F.binary_cross_entropy_with_logits(logits, torch.from_numpy(labels).float())


def train_ranker(data: Dataset, settings: RankerSettings, seed: int) -> tuple[Ranker, list[Epoch]]:
    """Weights and bursts come from the training window. Validation stops and calibrates it."""
    known = data.before(data.info.test_start)
    train = known.before(data.info.validation_start)
    schema = Schema.fit(train)
    facts = ItemFacts.gather(train, schema, settings)
    rows = known.sample_since(data.info.validation_start, _VALIDATION_ROWS)
    held_out = Impressions.at(known, rows, schema)
    with seeded(seed) as random:
        ranker = Ranker(RankerNetwork(settings, schema, facts.fields, _time_scales(train)), facts)
        candidates, labels = held_out.problems(np.arange(len(rows)), random)
        truth = torch.from_numpy(labels).float()

        def logits() -> Tensor:
            return ranker.logits(held_out.queries, candidates, held_out.context)

        curve = fit(
            ranker.network,
            ClickObjective(ranker, train),
            settings,
            random,
            validation_loss=lambda: float(F.binary_cross_entropy_with_logits(logits(), truth)),
        )
    ranker.network.calibration = _platt_scaling(logits(), truth)
    return ranker, curve


def with_bursts_of(ranker: Ranker, data: Dataset) -> Ranker:
    """The same weights, with the items and bursts of a longer log."""
    facts = ItemFacts.gather(data, ranker.network.schema, ranker.network.settings)
    return Ranker(ranker.network.with_items(facts.fields), facts)


def refresh_ranker(ranker: Ranker, data: Dataset, seed: int) -> tuple[Ranker, list[Epoch]]:
    fresh = with_bursts_of(ranker, data)
    objective = ClickObjective(fresh, data, since=data.info.validation_start)
    with seeded(seed) as random:
        return fresh, fine_tune(fresh.network, objective, fresh.network.settings, random)


def _time_scales(train: Dataset) -> TimeScales:
    """The half-life starts at a long gap between a user's events, the threshold at a short one."""
    gaps = np.diff(train.events.time)[np.diff(train.user) == 0] / SECOND
    if not (gaps > 0).any():
        return TimeScales()
    return TimeScales(
        half_life=max(1.0, float(np.quantile(gaps[gaps > 0], 0.9))),
        threshold=max(30.0, float(np.quantile(gaps, 0.25))),
    )


def _platt_scaling(logits: Tensor, truth: Tensor) -> Tensor:
    """The scale and shift that make the logits the likeliest, held near 1 and 0."""
    unchanged = torch.tensor([1.0, 0.0])
    fitted = unchanged.clone().requires_grad_()

    def loss() -> Tensor:
        misfit = F.binary_cross_entropy_with_logits(logits * fitted[0] + fitted[1], truth)
        return misfit + _CALIBRATION_PRIOR * (fitted - unchanged).square().sum() / truth.numel()

    minimize(loss, [fitted])
    return fitted.detach()
