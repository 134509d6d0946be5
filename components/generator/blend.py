"""The weighted sum that orders candidates, fitted on validation."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..training.minimize import minimize

# Each signal's weight before any fit. A small validation window stays close to these.
SIGNALS = {
    "item_head": 0.5,
    "code_head": 0.0,
    "like_history": 0.2,
    "like_newest": 0.0,
    "like_closest": 0.0,
    "near_copy": 0.0,
    "co_occurrence": 0.0,
    "seen": 0.0,
    "visits": 0.0,
    "seen_lately": 0.0,
    "seen_just_now": 0.0,
    "trend": 0.3,
    "quick_trend": 0.1,
    "popularity": 0.0,
}
# A catalogue exported later lists the items that went on to get events. A negative weight on a
# count would learn that accident, and promote items for being unknown.
_NEVER_NEGATIVE = torch.tensor([name in ("trend", "quick_trend", "popularity") for name in SIGNALS])
_PRIOR_STRENGTH, _SITUATION_STRENGTH = 2.0, 20.0


class Blend(nn.Module):
    """The weights shift with the situation: a basket wants other items than a return visit."""

    def __init__(self) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros(len(SIGNALS)))
        self.by_situation = nn.Parameter(torch.zeros(3, len(SIGNALS)))

    def weights(self, situation: Tensor) -> Tensor:
        """[queries, signals]"""
        weights = torch.tensor([*SIGNALS.values()]) + self.change + situation @ self.by_situation
        return torch.where(_NEVER_NEGATIVE, F.softplus(weights, beta=20), weights)

    def forward(self, signals: Tensor, valid: Tensor, situation: Tensor) -> Tensor:
        """Log probabilities among each query's candidates: [queries, n]."""
        scores = (self.weights(situation)[:, None] @ signals.transpose(1, 2))[:, 0]
        return scores.masked_fill(~valid, -torch.inf).log_softmax(1)

    def fit(
        self, signals: Tensor, valid: Tensor, situation: Tensor, target: Tensor, weight: Tensor
    ) -> None:
        """Maximise the weighted likelihood of `target`, each query's place of the true item."""

        def loss() -> Tensor:
            misses = F.nll_loss(self(signals, valid, situation), target, reduction="none")
            penalty = _PRIOR_STRENGTH * self.change.square().sum()
            penalty = penalty + _SITUATION_STRENGTH * self.by_situation.square().sum()
            return ((misses * weight).sum() + penalty) / len(target)

        if len(target):
            minimize(loss, self.parameters())
