"""What every generator network has: a catalogue with IDs, and a way to write those IDs."""

from abc import ABC, abstractmethod
from pathlib import Path

import torch
from torch import Tensor, nn

from ...arrays import Ints
from ...codebook.codebook import Codebook
from ...content.items import Content
from ...data.histories import Queries
from ...training.layers import rows_of
from ..retrieval.trie import NextCode
from ..settings import GeneratorSettings
from .ids import IdTable
from .terms import TermBags
from .tokens import Tokens, tokenize


class Network(nn.Module, ABC):
    vectors: Tensor
    terms: Tensor
    term_weights: Tensor
    queries_at_once = 256

    def __init__(self, settings: GeneratorSettings, codebook: Codebook, content: Content) -> None:
        super().__init__()
        self.settings, self.codebook = settings, codebook
        for name, part in content._asdict().items():
            self.register_buffer(name, torch.as_tensor(part))
        self.n_terms = int(content.terms.max()) + 1
        self.index_items(None)

    def index_items(self, known_codes: Tensor | None) -> None:
        self.ids = IdTable(self.codebook, self.vectors, known_codes)
        self._all_bags: TermBags | None = None

    def bags_of(self, items: Tensor | None) -> TermBags:
        """None stands for the whole catalogue."""
        if items is not None:
            return TermBags.pack(rows_of(self.terms, items), rows_of(self.term_weights, items))
        self._all_bags = self._all_bags or TermBags.pack(self.terms, self.term_weights)
        return self._all_bags

    @property
    def content(self) -> Content:
        return Content(*(self.get_buffer(name).numpy(force=True) for name in Content._fields))

    def tokenize(self, queries: Queries) -> Tokens:
        return tokenize(queries, self.codebook, self.settings.history)

    def moments(self, queries: Queries) -> Ints:
        """Each query's own."""
        return tokenize(queries, self.codebook, history=1).moment[:, -1]

    def append_items(self, content: Content) -> None:
        for name, part in content._asdict().items():
            setattr(self, name, torch.cat([getattr(self, name), torch.as_tensor(part)]))
        self.index_items(self.ids.timeless)

    def save_shape(self, folder: Path) -> None:
        """Write whatever, beyond its settings, is needed to build it again."""

    @abstractmethod
    def id_log_probability(self, tokens: Tokens, is_target: Tensor, targets: Tensor) -> Tensor:
        """Of the IDs `targets` [n, levels], each of which follows a token marked in `is_target`."""

    @abstractmethod
    def decoder(self, tokens: Tokens) -> NextCode:
        """Reads each history once, for all the beams of a search to share."""
