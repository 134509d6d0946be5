import copy

import numpy as np
import pytest
import torch
from chronorec.components.training.batching import shuffled_batches, with_replay
from chronorec.components.training.loop import fit
from chronorec.components.training.optimizer import AveragedAdamW
from chronorec.components.training.settings import TrainingSettings
from torch import nn

from chronorec import ChronoRecError


class Pull:
    """Pulls a layer's weight towards a goal."""

    def __init__(self, layer, goal):
        self.layer, self.goal = layer, goal

    def batches(self, random):
        return [np.arange(1)] * 5

    def loss(self, rows, random, own):
        return (self.layer.weight - self.goal).square().sum()


def test_the_optimizer_equals_torchs_own():
    ours = nn.Linear(3, 2)
    theirs, inputs = copy.deepcopy(ours), torch.randn(5, 3)
    optimizer = AveragedAdamW(ours, weight_decay=0.1)
    groups = [{"params": [theirs.weight]}, {"params": [theirs.bias], "weight_decay": 0}]
    reference = torch.optim.AdamW(groups, lr=0.01, betas=(0.9, 0.98), weight_decay=0.1)
    for _ in range(10):
        optimizer.step(ours(inputs).square().sum(), learning_rate=0.01, average_share=1)
        reference.zero_grad()
        theirs(inputs).square().sum().backward()
        reference.step()
    optimizer.swap_with_average()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_training_stops_early_and_keeps_the_best_epoch():
    layer, losses, seen = nn.Linear(1, 1, bias=False), iter([3, 1, 0.9999, 2, 0]), []

    def validation_loss():
        seen.append(layer.weight.item())
        return next(losses)

    curve = fit(
        layer, Pull(layer, 9), TrainingSettings(), np.random.default_rng(0), validation_loss
    )
    assert [epoch.validation_loss for epoch in curve] == [3, 1, 0.9999, 2]
    assert layer.weight.item() == seen[2] < seen[3]


def test_divergence_names_the_setting():
    layer = nn.Linear(1, 1, bias=False)
    with pytest.raises(ChronoRecError, match="learning_rate"):
        fit(layer, Pull(layer, torch.nan), TrainingSettings(), np.random.default_rng(0), float)


def test_batches_hold_each_row_once_and_little_padding():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 150, 5000)
    batches = shuffled_batches(lengths, np.ones_like(lengths), 100, random)
    assert sorted(np.concatenate(batches)) == list(range(5000))
    assert sum(lengths[rows].max() * len(rows) for rows in batches) < 1.2 * lengths.sum()


def test_replay_adds_as_many_old_rows_as_new():
    rows = with_replay(np.arange(100), 90, np.random.default_rng(0))
    assert len(set(rows)) == 20
    assert set(range(90, 100)) < set(rows)
