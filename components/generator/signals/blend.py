"""The score that orders candidates, fitted on validation."""

from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...errors import ChronoRecError
from ...settings import Settings
from ...training.minimize import minimize
from ...training.stored import load_tensors, save_tensors
from ..retrieval.sources import SOURCES
from .definitions import SIGNALS

_WEIGHTS, _RECIPE = "blend.safetensors", "blend.json"
_HIDDEN = 8
_PRIOR_STRENGTH, _SITUATION_STRENGTH, _HIDDEN_STRENGTH = 2.0, 20.0, 5.0


class Recipe(Settings):
    """What a blend was fitted with. A version stores it, so that later additions leave it alone."""

    sources: list[str]
    signals: dict[str, float]
    """In the order of their columns, with their starting weights."""

    @classmethod
    def current(cls) -> Self:
        starts = {name: signal.start for name, signal in SIGNALS.items()}
        return cls(sources=list(SOURCES), signals=starts)


_UP_TO_FORMAT_3 = Recipe(
    sources=["item_head", "nearest_text", "code_head", "together", "own_items", "shared_terms"],
    signals={
        "item_head": 0.5, "code_head": 0, "like_history": 0.1, "like_newest": 0,
        "like_closest": 0.1, "near_copy": 0, "shared_terms": 0.1, "together": 0.3,
        "together_lately": 0, "seen": 0, "visits": 0, "seen_lately": 0, "seen_just_now": 0,
        "trend": 0.2, "quick_trend": 0.2, "popularity": 0,
    },
)  # fmt: skip


class Blend(nn.Module):
    """A weighted sum whose weights shift with the situation, and one small hidden layer."""

    centre: Tensor
    start: Tensor
    rises_softly: Tensor

    def __init__(self, recipe: Recipe | None = None) -> None:
        super().__init__()
        self.recipe = recipe or Recipe.current()
        starts = self.recipe.signals
        self.change = nn.Parameter(torch.zeros(len(starts)))
        self.by_situation = nn.Parameter(torch.zeros(3, len(starts)))
        fixed = torch.Generator().manual_seed(0)
        start = torch.randn(len(starts), _HIDDEN, generator=fixed, device="cpu")
        self.hidden = nn.Parameter(torch.as_tensor(start / 10))
        self.hidden_bias = nn.Parameter(torch.zeros(4, _HIDDEN))
        self.output = nn.Parameter(torch.zeros(_HIDDEN))
        self.register_buffer("centre", torch.zeros(len(starts)))
        self.register_buffer("start", torch.tensor([*starts.values()]), persistent=False)
        is_soft = [SIGNALS[name].rises == "softly" for name in starts]
        self.register_buffer("rises_softly", torch.tensor(is_soft), persistent=False)

    def forward(self, signals: Tensor, valid: Tensor, situation: Tensor) -> Tensor:
        """Log probabilities among each query's candidates: [queries, n]."""
        weights = self.start + self.change + situation @ self.by_situation
        weights = torch.where(self.rises_softly, F.softplus(weights, beta=20), weights)
        hidden = self.hidden * ~self.rises_softly[:, None]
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
        least, most = (
            {name: torch.full_like(part, limit) for name, part in self.named_parameters()}
            for limit in (-torch.inf, torch.inf)
        )
        for at, (name, start) in enumerate(self.recipe.signals.items()):
            if SIGNALS[name].rises == "by bounds":
                least["change"][at], least["by_situation"][:, at] = -start, 0
                least["hidden"][at] = most["hidden"][at] = 0
        return [*least.values()], [*most.values()]

    def save(self, folder: Path) -> None:
        save_tensors(self.state_dict(), folder / _WEIGHTS)
        (folder / _RECIPE).write_text(self.recipe.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        file = folder / _RECIPE
        recipe = Recipe.model_validate_json(file.read_bytes()) if file.exists() else _UP_TO_FORMAT_3
        if unknown := sorted(recipe.signals.keys() - SIGNALS | recipe.sources - SOURCES.keys()):
            raise ChronoRecError(
                f"The model in {folder} uses {unknown[0]}, which this release lacks. Upgrade "
                "ChronoRec."
            )
        blend = cls(recipe)
        blend.load_state_dict(load_tensors(folder / _WEIGHTS))
        return blend
