"""Items' terms without their padding, which is most of them."""

from typing import NamedTuple, Self

import torch.nn.functional as F
from torch import Tensor


class TermBags(NamedTuple):
    terms: Tensor
    weights: Tensor
    starts: Tensor
    """Where each item's terms begin."""

    @classmethod
    def pack(cls, terms: Tensor, weights: Tensor) -> Self:
        """From [items, most], where term 0 is padding."""
        real, counts = terms.flatten().nonzero()[:, 0], terms.count_nonzero(1)
        return cls(terms.take(real), weights.take(real), counts.cumsum(0) - counts)

    def sums(self, table: Tensor, row_of_term: Tensor | None = None) -> Tensor:
        """Each item's weighted sum of its terms' rows: [items, width]."""
        rows = self.terms if row_of_term is None else row_of_term.index_select(0, self.terms)
        return F.embedding_bag(
            rows, table, self.starts, mode="sum", per_sample_weights=self.weights
        )
