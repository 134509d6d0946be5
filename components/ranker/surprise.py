"""How a user departs from what the rates expect, overall and on items like the candidate."""

import torch
from torch import Tensor, nn

from .batch import NO_EVENT, Batch
from .history import History
from .rates import N_RATES, Expected
from .schema import Schema

_SPANS_SECONDS = (60.0, 1000.0, 20_000.0, 300_000.0)


class Surprises(nn.Module):
    """A past event's surprise is its label less its expected chance.

    Over a group of events, the summed surprise divided by its variance plus a learned prior is
    the usual estimate of a shift in logits. The groups are all events, recent ones, those in the
    request's context, and those that share a field or words with the candidate.
    """

    def __init__(self, schema: Schema, width: int, logit: float) -> None:
        super().__init__()
        self.labelled = schema.labelled
        n_like = 1 + len(schema.attributes) + bool(schema.text_width)
        n_groups = 1 + len(_SPANS_SECONDS) + len(schema.context) + n_like
        self.n_features = 3 * n_groups + 2 * N_RATES + width
        self.usual = nn.Parameter(torch.tensor(logit))
        self.log_priors = nn.Parameter(torch.full((n_groups,), 0.7))
        self.log_spans = nn.Parameter(torch.tensor(_SPANS_SECONDS).log())
        self.weights = nn.Parameter(torch.zeros(self.n_features))

    def forward(
        self, batch: Batch, expected: Expected, events: History, candidates: Tensor, like: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A first guess at the logits, and features for the tower, by batch and candidate.

        `like` is [batch, candidates, ways, length]: how like the candidate each event is.
        """
        happened = (batch.label != NO_EVENT).to(like.dtype)
        chance = (self.usual + expected.past[..., 0] + expected.past_context).sigmoid()
        if self.labelled:
            outcomes = torch.stack([batch.label - chance, chance * (1 - chance)], dim=2)
        else:  # nothing can surprise, so the groups only count their events
            outcomes = torch.stack([torch.zeros_like(happened), happened], dim=2)
        outcomes = outcomes * happened[..., None]  # [batch, length, surprise and variance]

        # Clamped, since denormal floats are many times slower.
        spans = (batch.timeline.age[:, None] / self.log_spans.exp()[:, None]).clamp(max=20)
        context = batch.context[..., None]
        same_context = (batch.past_context.mT == context) & (context > 0)
        shared = torch.cat([happened[:, None], (-spans).exp(), same_context], dim=1) @ outcomes
        by_candidate = (like.flatten(1, 2) @ outcomes).view(*like.shape[:3], 2)
        sums = torch.cat([shared[:, None].expand(-1, like.shape[1], -1, -1), by_candidate], dim=2)
        surprise, variance = sums.unbind(3)  # [batch, candidates, groups]

        priors = self.log_priors.exp()
        overall = surprise[..., :1] / (variance[..., :1] + priors[0])
        beyond = ((surprise - variance * overall) / (variance + priors))[..., 1:]
        pull = outcomes[..., 0 if self.labelled else 1].detach()
        taste = events.pooled(pull[:, None]) / (variance[:, :1, :1].detach() + 3)
        usual_items = (happened[:, None] @ expected.past) / (happened.sum(1)[:, None, None] + 2)
        parts = [
            overall,
            beyond,
            variance.log1p(),
            variance / (variance[..., :1] + 1),
            expected.candidate,
            usual_items.expand_as(expected.candidate),
            taste * candidates,
        ]
        features = torch.cat(parts, dim=2)
        guess = expected.candidate[..., 0] + expected.context[:, None] + overall[..., 0]
        return guess + features @ self.weights, features
