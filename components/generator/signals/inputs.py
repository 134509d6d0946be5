"""What sources and signals read. Each part is worked out once for a batch, when first asked for."""

from dataclasses import dataclass
from functools import cached_property

import torch.nn.functional as F
from torch import Tensor

from ..networks.compact import CompactNetwork
from ..retrieval.trie import Trie
from .history_features import HistoryFeatures


@dataclass(frozen=True)
class BatchInputs:
    """Scores are [queries, subset], for the subset of items that `history` has."""

    history: HistoryFeatures
    network: CompactNetwork
    state: Tensor
    codes: Tensor
    """Every item's ID at the batch's moment, of which `trie` is made."""
    trie: Trie
    item_head: Tensor
    decoded: Tensor
    """Whether the beam search wrote the item's ID."""
    text_similarity: Tensor
    log_counts: dict[str, Tensor]
    """[items], by the names that ItemCounts has."""
    offset: Tensor
    """[items]: the part of the item head's logit that is only trend."""

    @cached_property
    def together(self) -> Tensor:
        """[2, queries, subset]: ever, and lately."""
        return self.history.co_occurrence()

    @cached_property
    def freshness(self) -> Tensor:
        return self.history.by_item(self.history.freshness)

    @cached_property
    def term_similarity(self) -> Tensor:
        return self.history.term_similarity()

    def log_count(self, name: str) -> Tensor:
        return self.history.subset.of(self.log_counts[name])


@dataclass(frozen=True)
class CandidateInputs:
    """For the candidates that the sources chose. Results are [queries, candidates]."""

    batch: BatchInputs
    column: Tensor
    item: Tensor

    def at(self, scores: Tensor) -> Tensor:
        """The candidates' part of scores for the whole subset."""
        return scores.gather(1, self.column)

    @cached_property
    def visits(self) -> Tensor:
        return self.at(self.batch.history.visits)

    @cached_property
    def similarity(self) -> Tensor:
        """[queries, candidates, recent events], and 0 for a repeat, which has its own signals."""
        vectors, recent = self.batch.network.vectors, self.batch.history.recent[0]
        cosines = F.embedding(self.item, vectors) @ F.embedding(recent, vectors).mT
        return cosines * (self.item[..., None] != recent[:, None])

    @cached_property
    def closeness(self) -> Tensor:
        """[queries, 1, recent events]: how much each counts."""
        return self.batch.history.recent[1][:, None].sqrt()
