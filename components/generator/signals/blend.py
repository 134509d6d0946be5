"""The score that orders candidates, fitted on validation."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...training.minimize import minimize

# Each signal's weight before any fit. A small validation window stays close to these.
SIGNALS = {
    "item_head": 0.5,
    "code_head": 0.0,
    "like_history": 0.1,
    "like_newest": 0.0,
    "like_closest": 0.1,
    "near_copy": 0.0,
    "shared_terms": 0.1,
    "together": 0.3,
    "together_lately": 0.0,
    "seen": 0.0,
    "visits": 0.0,
    "seen_lately": 0.0,
    "seen_just_now": 0.0,
    "trend": 0.2,
    "quick_trend": 0.2,
    "popularity": 0.0,
}
# A catalogue exported later lists the items that went on to get events. A score that could fall
# as a count rises would learn that accident, and promote items for being unknown.
_IS_COUNT = [name in ("trend", "quick_trend", "popularity") for name in SIGNALS]
_HIDDEN = 8
_PRIOR_STRENGTH, _SITUATION_STRENGTH, _HIDDEN_STRENGTH = 2.0, 20.0, 5.0


class Blend(nn.Module):
    """A weighted sum whose weights shift with the situation, and one small hidden layer."""

    centre: Tensor
    start: Tensor
    is_count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros(len(SIGNALS)))
        self.by_situation = nn.Parameter(torch.zeros(3, len(SIGNALS)))
        fixed = torch.Generator().manual_seed(0)
        start = torch.randn(len(SIGNALS), _HIDDEN, generator=fixed, device="cpu")
        self.hidden = nn.Parameter(torch.as_tensor(start / 10))
        self.hidden_bias = nn.Parameter(torch.zeros(4, _HIDDEN))
        self.output = nn.Parameter(torch.zeros(_HIDDEN))
        self.register_buffer("centre", torch.zeros(len(SIGNALS)))
        self.register_buffer("start", torch.tensor([*SIGNALS.values()]), persistent=False)
        self.register_buffer("is_count", torch.tensor(_IS_COUNT), persistent=False)

    def forward(self, signals: Tensor, valid: Tensor, situation: Tensor) -> Tensor:
        """Log probabilities among each query's candidates: [queries, n]."""
        weights = self.start + self.change + situation @ self.by_situation
        weights = torch.where(self.is_count, F.softplus(weights, beta=20), weights)
        hidden = self.hidden * ~self.is_count[:, None]
        bias = self.hidden_bias[0] + situation @ self.hidden_bias[1:] - self.centre @ hidden
        scores = (weights[:, None] @ signals.mT)[:, 0]
        scores = scores + (signals @ hidden).add_(bias[:, None]).relu_() @ self.output
        return scores.masked_fill(~valid, -torch.inf).log_softmax(1)

    def fit(
        self, signals: Tensor, valid: Tensor, situation: Tensor, target: Tensor, weight: Tensor
    ) -> None:
        """Maximise the weighted likelihood of `target`, each query's place of the true item."""

        def loss() -> Tensor:
            misses = F.nll_loss(self(signals, valid, situation), target, reduction="none")
            penalty = _PRIOR_STRENGTH * self.change.square().sum()
            penalty = penalty + _SITUATION_STRENGTH * self.by_situation.square().sum()
            for part in (self.hidden, self.hidden_bias, self.output):
                penalty = penalty + _HIDDEN_STRENGTH * part.square().sum()
            return ((misses * weight).sum() + penalty) / len(target)

        if len(target):
            self.centre = signals[valid].mean(0)
            minimize(loss, self.parameters(), self._limits())

    def _limits(self) -> tuple[list[Tensor], list[Tensor]]:
        """A likelier ID never lowers a score, or a new item would lead for its unlikely one."""
        least, most = (
            {name: torch.full_like(part, limit) for name, part in self.named_parameters()}
            for limit in (-torch.inf, torch.inf)
        )
        at = list(SIGNALS).index("code_head")
        least["change"][at], least["by_situation"][:, at] = -SIGNALS["code_head"], 0
        least["hidden"][at] = most["hidden"][at] = 0
        return [*least.values()], [*most.values()]
