"""The vectors of a batch's events and candidates."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..training.layers import item_embedding, rows_of
from ..training.precision import Linear
from .batch import Batch
from .facts import ItemFacts
from .history import History
from .schema import Schema
from .settings import RankerSettings


class ItemEmbedding(nn.Module):
    """An item is the sum of its own embedding, its attributes' and a projection of its text."""

    offsets: Tensor

    def __init__(self, settings: RankerSettings, schema: Schema, n_rows: int) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self._pace: Tensor | None = None
        # The item's own rows come last, so that the table can grow at its end.
        offsets = torch.as_tensor(schema.attribute_offsets).roll(1)
        self.register_buffer("offsets", offsets, persistent=False)
        self.field = item_embedding(int(offsets[0]) + n_rows, width)
        self.label = nn.Embedding(3, width)
        nn.init.normal_(self.label.weight, std=width**-0.5)
        self.text = Linear(schema.text_width, width, bias=False) if schema.text_width else None

    @contextmanager
    def paced(self, fields: Tensor, events: Tensor) -> Iterator[None]:
        """For training, given each item's fields and number of events.

        Adam moves a rare row as far as a common one, and would learn its few labels by heart.
        Inside this block a row is stored large and read small, so its steps shrink with its count.
        """
        counts, each = torch.ones(len(self.field.weight)), events.float()[:, None].expand_as(fields)
        counts.index_add_(0, (fields + self.offsets).flatten(), each.flatten())
        self._pace = counts / (counts + self.settings.rare_below)
        self.field.weight.data /= self._pace[:, None]
        yield
        self.field.weight.data *= self._pace[:, None]
        self._pace = None

    def forward(self, batch: Batch, facts: ItemFacts) -> tuple[History, Tensor]:
        """The events and the candidates.

        The sums are worked out once for each item and label, so the large tensor is a lookup.
        """
        used, place = _renumber(torch.cat([batch.item, batch.candidate], dim=1), len(facts.fields))
        fields = rows_of(facts.fields, used)
        if self.training:
            fields[:, 0] *= torch.rand(len(used)) >= self.settings.item_dropout
        rows = fields + self.offsets
        pace = None if self._pace is None else self._pace.take(rows)
        table = F.embedding_bag(
            rows, self.field.weight, mode="sum", per_sample_weights=pace, sparse=self.field.sparse
        )
        if self.text:
            table = table + self.text(rows_of(facts.text, used))
        history, candidates = place.split([batch.item.shape[1], batch.candidate.shape[1]], dim=1)
        n_labels = len(self.label.weight)
        pairs, place = _renumber(history * n_labels + batch.label, len(table) * n_labels)
        labels = F.one_hot(pairs % n_labels, n_labels).to(table.dtype)
        labelled = rows_of(table, pairs // n_labels).addmm_(labels, self.label.weight)
        return History(labelled, place), rows_of(table, candidates)


def _renumber(items: Tensor, n_items: int) -> tuple[Tensor, Tensor]:
    """The distinct items, and each one's place among them."""
    if n_items > 8 * items.numel():
        return tuple(items.unique(return_inverse=True))
    # Counting is several times quicker than the sort in unique.
    present = torch.bincount(items.flatten()) > 0
    return present.nonzero()[:, 0], (present.cumsum(0) - 1).take(items)
