"""The sources of candidates. Each scores the items, and its best go on to the blend.

Stored versions name those that they were fitted with, so never rename one or change its meaning.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from ..signals.history_features import nearest_text
from ..signals.inputs import BatchInputs


class Source(NamedTuple):
    scores: Callable[[BatchInputs], Tensor]
    """[queries, subset]"""
    share: float = 1
    """Of the beam's width: the most candidates that it gives."""
    above: float = -torch.inf
    """Only a higher score proposes an item."""


SOURCES = {
    "item_head": Source(lambda b: b.item_head.add(b.log_count("quick_trend"), alpha=0.25)),
    "nearest_text": Source(lambda b: nearest_text(b.text_similarity, b.log_count("trend"))),
    # The item head decides among items that share an ID.
    "code_head": Source(lambda b: b.item_head.masked_fill(~b.decoded, -torch.inf)),
    "together": Source(lambda b: b.together[0] + b.together[1], share=0.5, above=0),
    "own_items": Source(lambda b: b.freshness, share=0.5, above=0),
    "shared_terms": Source(lambda b: b.term_similarity, share=0.5, above=0),
}


def propose(
    names: Iterable[str], batch: BatchInputs, width: int, allowed: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Each query's distinct columns, and which places hold one: both [queries, candidates]."""
    barred = None if allowed is None else ~allowed
    columns = torch.cat([_best(SOURCES[name], batch, width, barred) for name in names], dim=1)
    columns = columns.sort(dim=1, descending=True).values
    columns[:, 1:].masked_fill_(columns[:, 1:] == columns[:, :-1], -1)
    most = max(1, int((columns >= 0).sum(1).max()))
    columns = columns.sort(dim=1, descending=True).values[:, :most]
    return columns.clamp(min=0), columns >= 0


def _best(source: Source, batch: BatchInputs, width: int, barred: Tensor | None) -> Tensor:
    """With -1 in the places that no item fills."""
    scores = source.scores(batch)
    if barred is not None:
        scores = scores.masked_fill(barred, -torch.inf)
    values, columns = scores.topk(int(width * source.share), sorted=False)
    return columns.masked_fill(values <= source.above, -1)
