"""Training and calibrating a ranker, and refreshing it through the newest event."""

from contextlib import AbstractContextManager

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..data.times import SECOND
from ..training.batching import shuffled_batches, with_replay
from ..training.checkpoint import Checkpoint
from ..training.loop import Epoch, fine_tune, fit, seeded
from ..training.minimize import minimize
from .backbone import Start
from .facts import ItemFacts
from .impressions import Impressions
from .model import Ranker
from .negatives import NEGATIVES
from .network import RankerNetwork
from .rates import training_moments
from .schema import Schema
from .settings import RankerSettings

_VALIDATION_ROWS = 50_000
_CALIBRATION_PRIOR = 20.0
# Negatives are drawn afresh each epoch and cannot be learned by heart, so rare items may go faster.
_WORTH_WITHOUT_LABELS = 30


class ClickObjective:
    """With `since`, an epoch is the newer rows, and as many older ones again."""

    def __init__(self, ranker: Ranker, data: Dataset, since: int | None = None) -> None:
        self.ranker, self.since = ranker, since
        self.shown = Impressions.at(data, slice(None), ranker.schema)
        self.queries = ranker.readable(self.shown.queries)
        self.batch_size = ranker.settings.batch_size_for(len(data.table))

    def batches(self, random: np.random.Generator) -> list[Ints]:
        rows = with_replay(self.queries.time, self.since, random)
        lengths = np.minimum(self.queries.lengths[rows], self.ranker.settings.history)
        return [
            rows[at]
            for at in shuffled_batches(lengths, np.ones_like(rows), self.batch_size, random)
        ]

    def loss(self, rows: Ints, random: np.random.Generator, own: slice = slice(None)) -> Tensor:
        candidates, labels = self.shown.problems(rows, random)
        queries, context = self.queries[rows[own]], self.shown.context[rows[own]]
        batch = self.ranker.batch(queries, candidates[own], context, training=True)
        logits, truth = self.ranker.network(batch, self.ranker.facts), torch.as_tensor(labels[own])
        losses = F.binary_cross_entropy_with_logits(logits, truth.float(), reduction="sum")
        return losses / labels.size


def train_ranker(
    data: Dataset,
    settings: RankerSettings,
    seed: int,
    text: Floats | None = None,
    checkpoint: Checkpoint | None = None,
) -> tuple[Ranker, list[Epoch]]:
    """Weights and rates come from the training window. Validation stops and calibrates it.

    `text` holds a vector for each item of the catalogue, with the weightiest dimensions first.
    """
    known = data.before(data.info.test_start)
    train = known.before(data.info.validation_start)
    rows = known.sample_since(data.info.validation_start, _VALIDATION_ROWS)
    with seeded(seed) as random:
        ranker = untrained_ranker(train, known, settings, text)
        held_out = Impressions.at(known, rows, ranker.schema)
        candidates, labels = held_out.problems(np.arange(len(rows)), random)
        truth = torch.as_tensor(labels).float()

        def logits() -> Tensor:
            return ranker.logits(held_out.queries, candidates, held_out.context)

        def loss() -> float:
            return float(F.binary_cross_entropy_with_logits(logits(), truth))

        objective = ClickObjective(ranker, train)
        with _paced(ranker, train):
            curve = fit(ranker.network, objective, settings, random, loss, checkpoint)
    if settings.calibrate:
        ranker.network.calibration = _platt_scaling(logits(), truth)
    return ranker, curve


def untrained_ranker(
    train: Dataset, traffic: Dataset, settings: RankerSettings, text: Floats | None = None
) -> Ranker:
    schema = Schema.fit(train, settings, text)
    facts = ItemFacts.gather(train, schema, settings, text, training_moments(train), traffic)
    return Ranker(RankerNetwork(settings, schema, len(facts.fields), _start(train)), facts)


def refresh_ranker(
    ranker: Ranker, data: Dataset, seed: int, checkpoint: Checkpoint | None = None
) -> tuple[Ranker, list[Epoch]]:
    fresh = ranker.with_counts_of(data, moments=training_moments(data))
    objective = ClickObjective(fresh, data, since=data.info.validation_start)
    with seeded(seed) as random, _paced(fresh, data):
        return fresh, fine_tune(fresh.network, objective, fresh.settings, random, checkpoint)


def _paced(ranker: Ranker, data: Dataset) -> AbstractContextManager[None]:
    events = np.bincount(data.events.item + 1, minlength=len(ranker.facts.fields))
    if not ranker.schema.labelled:
        events *= _WORTH_WITHOUT_LABELS
    return ranker.network.embedding.paced(ranker.facts.fields, torch.as_tensor(events))


def _start(train: Dataset) -> Start:
    """The half-life starts at a long gap between a user's events, the threshold at a short one."""
    labels = train.events.label
    misses = (labels == 0).sum() if train.info.labelled else NEGATIVES * len(labels)
    start = Start(logit=float(np.log((labels.sum() + 1) / (misses + 1))))
    gaps = np.diff(train.events.time)[np.diff(train.user) == 0] / SECOND
    if not (gaps > 0).any():
        return start
    return start._replace(
        half_life_seconds=max(1.0, float(np.quantile(gaps[gaps > 0], 0.9))),
        threshold_seconds=max(30.0, float(np.quantile(gaps, 0.25))),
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
