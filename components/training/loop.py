"""Epochs, and early stopping on validation."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Ints
from ..errors import ChronoRecError
from ..progress import progress
from .optimizer import AveragedAdamW
from .settings import TrainingSettings

_WARM_UP_STEPS = 20


class Objective(Protocol):
    batch_size: int

    def batches(self, random: np.random.Generator) -> Sequence[Ints]:
        """One epoch, as batches of row numbers."""

    def loss(self, rows: Ints, random: np.random.Generator) -> Tensor: ...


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
) -> list[Epoch]:
    """Train until validation stops improving. The network ends with its best averaged weights."""
    trainer = _Trainer(network, objective, settings, random)
    curve: list[Epoch] = []
    best_loss, last_gain, best_weights = math.inf, 0, {}
    for epoch in range(1, settings.max_epochs + 1):
        train_loss = trainer.epoch(f"epoch {epoch}")
        trainer.optimizer.swap_with_average()
        with torch.no_grad():
            loss = validation_loss()
        if loss < best_loss * (1 - settings.min_gain):
            last_gain = epoch
        if loss < best_loss:
            best_loss, best_weights = loss, copy.deepcopy(network.state_dict())
        trainer.optimizer.swap_with_average()
        curve.append(Epoch(train_loss, loss))
        if epoch - last_gain >= settings.patience:
            break
    network.load_state_dict(best_weights)
    return curve


def fine_tune(
    network: nn.Module,
    objective: Objective,
    settings: TrainingSettings,
    random: np.random.Generator,
) -> list[Epoch]:
    """Train for the refresh epochs. Nothing is held out, so nothing stops it early.

    A small log has small batches and overfits quickly, so its learning rate shrinks with them.
    """
    rate = settings.learning_rate * max(1 / 3, objective.batch_size / settings.batch_size)
    settings = settings.model_copy(update={"learning_rate": rate})
    trainer = _Trainer(network, objective, settings, random)
    curve = [
        Epoch(trainer.epoch(f"refresh epoch {epoch + 1}"), None)
        for epoch in range(settings.refresh_epochs)
    ]
    trainer.optimizer.swap_with_average()
    return curve


class _Trainer:
    def __init__(
        self,
        network: nn.Module,
        objective: Objective,
        settings: TrainingSettings,
        random: np.random.Generator,
    ) -> None:
        self.network, self.objective, self.settings = network, objective, settings
        self.random = random
        self.optimizer = AveragedAdamW(network.parameters(), settings.weight_decay)
        self.steps = 0

    def epoch(self, description: str) -> float:
        self.network.train()
        batches = self.objective.batches(self.random)
        total = 0.0
        for rows in progress(batches, description):
            self.steps += 1
            loss = self.objective.loss(rows, self.random)
            total += loss.item()
            if not math.isfinite(total):
                raise ChronoRecError("Training diverged. Lower learning_rate in params.yaml.")
            rate = self.settings.learning_rate * min(1, self.steps / _WARM_UP_STEPS)
            # The average spans about half an epoch, and stands in for a decaying learning rate.
            self.optimizer.step(loss, rate, min(1, max(2 / len(batches), 2 / self.steps)))
        self.network.eval()
        return total / len(batches)
