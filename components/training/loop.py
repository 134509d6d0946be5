"""Epochs, and early stopping on validation."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from ..arrays import Ints
from ..errors import ChronoRecError
from ..runtime.progress import progress
from . import distributed
from .checkpoint import Checkpoint
from .optimizer import AveragedAdamW
from .precision import mixed_precision
from .settings import TrainingSettings

_WARM_UP_STEPS = 20


class Objective(Protocol):
    batch_size: int

    def batches(self, random: np.random.Generator) -> Sequence[Ints]:
        """One epoch, as batches of row numbers."""

    def loss(self, rows: Ints, random: np.random.Generator, own: slice) -> Tensor:
        """What `rows[own]` add to the batch's mean loss. Every process has the same `random`."""


@dataclass(frozen=True)
class Epoch:
    train_loss: float
    validation_loss: float | None


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Seed torch inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield np.random.default_rng(seed)


def fit(
    network: nn.Module,
    objective: Objective,
    settings: TrainingSettings,
    random: np.random.Generator,
    validation_loss: Callable[[], float],
    checkpoint: Checkpoint | None = None,
) -> list[Epoch]:
    """Train until validation stops improving. The network ends with its best averaged weights."""
    optimizer = AveragedAdamW(network, settings.weight_decay)
    best = [weight.detach().clone() for weight in optimizer.weights]
    trainer = _Trainer(network, optimizer, objective, settings, random, checkpoint, best)
    at = trainer.position
    while len(at.curve) < settings.max_epochs and len(at.curve) - at.last_gain < settings.patience:
        train_loss = trainer.epoch("epoch")
        optimizer.swap_with_average()
        with torch.no_grad():
            loss = distributed.from_leader(validation_loss() if distributed.rank() == 0 else 0)
            at.curve.append(Epoch(train_loss, loss))
            if at.best_loss is None or loss < at.best_loss * (1 - settings.min_gain):
                at.last_gain = len(at.curve)
            if at.best_loss is None or loss < at.best_loss:
                at.best_loss = loss
                for kept, weight in zip(best, optimizer.weights, strict=True):
                    kept.copy_(weight)
        optimizer.swap_with_average()
    for weight, kept in zip(optimizer.weights, best, strict=True):
        weight.data = kept
    return at.curve


def fine_tune(
    network: nn.Module,
    objective: Objective,
    settings: TrainingSettings,
    random: np.random.Generator,
    checkpoint: Checkpoint | None = None,
) -> list[Epoch]:
    """Train for the refresh epochs. Nothing is held out, so nothing stops it early.

    A small log has small batches and overfits quickly, so its learning rate shrinks with them.
    """
    rate = settings.learning_rate * max(1 / 3, objective.batch_size / settings.batch_size)
    settings = settings.model_copy(update={"learning_rate": rate})
    optimizer = AveragedAdamW(network, settings.weight_decay)
    trainer = _Trainer(network, optimizer, objective, settings, random, checkpoint)
    curve = trainer.position.curve
    while len(curve) < settings.refresh_epochs:
        curve.append(Epoch(trainer.epoch("refresh epoch"), None))
    optimizer.swap_with_average()
    return curve


class _Position(BaseModel):
    steps: int = 0
    batches_done: int = 0
    """In this epoch, as is `summed_loss`."""
    summed_loss: float = 0
    curve: list[Epoch] = []
    best_loss: float | None = None
    last_gain: int = 0


class _Trainer:
    """Each epoch and step has a seed of its own, so a checkpoint needs no random state."""

    def __init__(
        self,
        network: nn.Module,
        optimizer: AveragedAdamW,
        objective: Objective,
        settings: TrainingSettings,
        random: np.random.Generator,
        checkpoint: Checkpoint | None,
        also_kept: Sequence[Tensor] = (),
    ) -> None:
        self.network, self.optimizer, self.objective = network, optimizer, objective
        self.settings, self.checkpoint = settings, checkpoint
        self.seed, self.device = int(random.integers(1 << 62)), optimizer.weights[0].device
        self.state = {str(n): part for n, part in enumerate([*optimizer.state(), *also_kept])}
        note = checkpoint and checkpoint.restore(self.state)
        self.position = _Position.model_validate_json(note) if note else _Position()

    def epoch(self, description: str) -> float:
        at, number = self.position, len(self.position.curve) + 1
        self.network.train()
        batches = self.objective.batches(np.random.default_rng([self.seed, 0, number]))
        for rows in progress(batches[at.batches_done :], f"{description} {number}"):
            at.steps += 1
            rate = self.settings.learning_rate * min(1, at.steps / _WARM_UP_STEPS)
            # The average spans about half an epoch, and stands in for a decaying learning rate.
            share = min(1, max(2 / len(batches), 2 / at.steps))
            at.summed_loss += self.optimizer.step(self._own_loss(rows), rate, share)
            at.batches_done += 1
            if not math.isfinite(at.summed_loss):
                raise ChronoRecError("Training diverged. Lower learning_rate in params.yaml.")
            if self.checkpoint and self.checkpoint.is_due() and distributed.rank() == 0:
                self.checkpoint.save(self.state, at.model_dump_json())
        self.network.eval()
        mean, at.summed_loss, at.batches_done = at.summed_loss / len(batches), 0, 0
        return mean

    def _own_loss(self, rows: Ints) -> Tensor:
        random, rank = (
            np.random.default_rng([self.seed, 1, self.position.steps]),
            distributed.rank(),
        )
        # Each process has its own dropout.
        noise = torch.cuda if self.device.type == "cuda" else torch.default_generator
        noise.manual_seed(int(random.integers(1 << 31)) + rank)
        with mixed_precision(self.device):
            if rank >= len(rows):  # it has no row, and still takes part in the sum
                return 0 * self.objective.loss(rows, random, slice(1))
            return self.objective.loss(rows, random, slice(rank, None, distributed.size()))
