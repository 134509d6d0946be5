"""Next-item training: every position of a window is a target, in one pass."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...arrays import Bools, Ints, changes, mapped
from ...data.dataset import Dataset
from ...data.histories import Events, Queries
from ...training.batching import shuffled_batches, with_replay
from ...training.layers import rows_of
from ..networks.compact import CompactNetwork, marked
from ..networks.network import Network
from ..retrieval.item_subset import ItemSubset
from .popularity_offsets import PopularityOffsets


def next_item_windows(data: Dataset, history: int) -> tuple[Queries, Ints]:
    """Windows over each user's clicks, and how many targets end each one.

    Each click but a user's first is a target once. A window's last target is `events[end]`.
    Windows overlap by half, so a target in a long history has at least half a window behind it.
    """
    clicked = data.events.label == 1
    clicks = data.events if clicked.all() else _mapped(data.events, clicked)
    first = np.flatnonzero(changes(data.user[clicked]))
    last = np.append(first[1:], len(clicks.item)) - 1
    stride = history // 2
    extra = -(-np.maximum(last - first - history, 0) // stride)
    counts = np.where(last > first, 1 + extra, 0)
    user = np.repeat(np.arange(len(first)), counts)
    steps_back = np.arange(len(user)) - np.repeat(np.cumsum(counts) - counts, counts)
    start, end = first[user], last[user] - steps_back * stride
    n_targets = np.where(steps_back == extra[user], end - start, stride)
    return Queries(clicks, start, end, clicks.time[end], clicks.hour[end]), n_targets


def _mapped(events: Events, rows: Ints | Bools) -> Events:
    columns = events.item, events.time, events.hour, events.label
    return Events(*(mapped(column[rows]) for column in columns))


class NextItemObjective:
    """With `since`, an epoch is the windows with newer events, and as many older ones again."""

    def __init__(self, network: Network, data: Dataset, since: int | None = None) -> None:
        self.network, self.settings = network, network.settings
        self.windows, self.n_targets = next_item_windows(data, self.settings.history)
        self.since, self.batch_size = since, self.settings.batch_size_for(int(self.n_targets.sum()))
        self.clicks = clicks = self.windows.events
        self.ties = None
        if data.info.shuffled_ties:
            self.ties = np.cumsum(changes(data.user[data.events.label == 1]) | changes(clicks.time))
        newness = np.searchsorted(np.sort(clicks.time), clicks.time) / len(clicks.time)
        recency = self.settings.recency if since is None else self.settings.refresh_recency
        weights = recency**newness
        self.weights = torch.as_tensor(weights / weights.mean()).float()

        # Items without events are never negatives: the model would learn to bury new items.
        counts = np.bincount(clicks.item, minlength=len(network.vectors))
        self.popularity = PopularityOffsets(clicks.item, newness, len(counts))
        self.seen = np.flatnonzero(counts)
        self.share = torch.as_tensor(counts / counts.sum())

    def batches(self, random: np.random.Generator) -> list[Ints]:
        if self.ties is not None:
            # Their order means nothing, so each epoch gets another, and a basket teaches more.
            order = np.argsort(self.ties + random.random(len(self.ties)))
            self.windows = replace(self.windows, events=_mapped(self.clicks, order))
        rows = with_replay(self.windows.time, self.since, random)
        lengths = np.minimum(self.windows.lengths[rows], self.settings.history)
        return [
            rows[at]
            for at in shuffled_batches(lengths, self.n_targets[rows], self.batch_size, random)
        ]

    def loss(self, rows: Ints, random: np.random.Generator, own: slice = slice(None)) -> Tensor:
        network, windows = self.network, self.windows[rows]
        whole = network.tokenize(windows)
        steps_back = np.arange(whole.item.shape[1])[::-1]
        is_target, positions = (
            steps_back < self.n_targets[rows, None],
            windows.end[:, None] - steps_back,
        )
        tokens, mask = whole.of_rows(own), torch.as_tensor(is_target[own])
        target_rows = positions[own][is_target[own]]
        targets = torch.as_tensor(windows.events.item[target_rows])
        ids = network.ids.of(targets, tokens.moment[:, 1:][is_target[own]])
        if self.settings.output == "codes":
            losses = -network.id_log_probability(tokens, mask, ids)
        else:
            assert isinstance(network, CompactNetwork)
            subset, log_chances = self._sample(whole.item, positions[is_target], random)
            items = network.items(subset.items_in(torch.arange(subset.size)))
            inputs = rows_of(items, subset.columns(tokens.item))
            states, columns = marked(network.states(tokens, inputs), mask), subset.columns(targets)
            weight = self.settings.popularity_offset
            offsets = self.popularity.offsets(target_rows, subset, columns, weight, -log_chances)
            logits = offsets.add_(network.item_logits(states, items))
            losses = F.cross_entropy(logits, columns, reduction="none")
            if self.settings.output == "blend":
                likelihood = network.code_head.log_probability(states, ids[:, None])[:, 0]
                losses = losses - self.settings.code_loss_weight * likelihood
        return (losses * self.weights[target_rows]).sum() / int(is_target.sum())

    def _sample(
        self, histories: Tensor, target_rows: Ints, random: np.random.Generator
    ) -> tuple[ItemSubset, Tensor]:
        """The softmax's items: the whole batch's and some random ones, with each one's log chance.

        Popular items are in a batch more often, and their logits are corrected for that.
        """
        n_drawn = min(self.settings.negatives, len(self.seen))
        drawn = random.choice(self.seen, n_drawn, replace=False)
        targets = self.windows.events.item[target_rows]
        subset = ItemSubset.holding(histories, torch.as_tensor(targets), torch.as_tensor(drawn))
        absent = (1 - subset.of(self.share)) ** (len(targets) + len(histories))
        return subset, (1 - absent * (1 - n_drawn / len(self.seen))).log().float()
