"""One causal attention block, of which only the last row is computed."""

import torch
from torch import Tensor, nn


class LastRowBlock(nn.Module):
    """Eq. 2 and 12, for the newest event alone, which is all that a one-block ranker reads.

    The inputs are `events + direction * signal`, and are never built. The key projection is
    folded into the query and the value projection comes after pooling, so no event is projected.
    The signal enters as a rank-one term, so all candidates share the pass over the history.
    That is why no norm stands between the inputs and the projections.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # a bias would cancel in the softmax
        self.value = nn.Linear(width, width, bias=False)
        self.merge = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )
        self.final_norm = nn.LayerNorm(width)

    def forward(self, events: Tensor, direction: Tensor, signal: Tensor, bias: Tensor) -> Tensor:
        """The last row's output as [batch, candidates, width].

        `events` is [batch, length, width], `direction` [width], `signal` [batch, candidates,
        length], and `bias` [batch, length], with -inf on padding.
        """
        batch, n_candidates, length = signal.shape
        width = events.shape[2]
        key = self.key.weight.view(self.heads, -1, width) / (width // self.heads) ** 0.5
        value = self.value.weight.view(self.heads, -1, width)
        newest, newest_signal = events[:, -1], signal[:, :, -1, None]

        # The query is linear in the newest signal: one part for the event, one for the direction.
        parts = [self.query(newest), (self.query.weight @ direction).expand(batch, -1)]
        queries = torch.stack(parts, dim=1).unflatten(2, (self.heads, -1))
        folded = torch.einsum("bphk,hkd->bphd", queries, key)  # [batch, 2, heads, width]
        on_events = (folded.flatten(1, 2) @ events.mT).view(batch, 2, self.heads, length)
        on_direction = folded @ direction  # [batch, 2, heads]
        slope = on_direction[:, :1] + newest_signal * on_direction[:, 1:]
        scores = torch.addcmul(
            on_events[:, :1] + bias[:, None, None], newest_signal[..., None], on_events[:, 1:]
        ).addcmul(slope[..., None], signal[:, :, None])  # [batch, candidates, heads, length]
        weights = scores.softmax(3)

        pooled = (weights.flatten(1, 2) @ events).view(batch, n_candidates, self.heads, width)
        pooled_signal = (weights * signal[:, :, None]).sum(3, keepdim=True)
        attended = torch.einsum("bchd,hkd->bchk", pooled, value) + pooled_signal * (
            value @ direction
        )
        return self.finish(newest[:, None] + newest_signal * direction, attended.flatten(2))

    def finish(self, inputs: Tensor, attended: Tensor) -> Tensor:
        """The rest of the block, which treats each row alone."""
        hidden = self.norm(inputs + self.merge(attended))
        output: Tensor = self.final_norm(hidden + self.feed_forward(hidden))
        return output
