"""What every generator network has: a catalogue with IDs, and a way to write those IDs."""

from abc import ABC, abstractmethod
from pathlib import Path

from torch import Tensor

from ...arrays import Ints
from ...codebook.codebook import Codebook
from ...content.items import Content
from ...data.histories import Queries
from ..item_texts import ItemTexts
from ..retrieval.trie import NextCode
from ..settings import GeneratorSettings
from .ids import IdTable
from .tokens import Tokens, tokenize


class Network(ItemTexts, ABC):
    queries_at_once = 256

    def __init__(self, settings: GeneratorSettings, codebook: Codebook, content: Content) -> None:
        super().__init__(content)
        self.settings, self.codebook = settings, codebook
        self.index_items(None)

    def index_items(self, known_codes: Tensor | None) -> None:
        self.ids = IdTable(self.codebook, self.vectors, known_codes)

    def tokenize(self, queries: Queries) -> Tokens:
        return tokenize(queries, self.codebook, self.settings.history)

    def moments(self, queries: Queries) -> Ints:
        """Each query's own."""
        return tokenize(queries, self.codebook, history=1).moment[:, -1]

    def append_items(self, content: Content) -> None:
        super().append_items(content)
        self.index_items(self.ids.timeless)

    def save_shape(self, folder: Path) -> None:
        """Write whatever, beyond its settings, is needed to build it again."""

    @abstractmethod
    def id_log_probability(self, tokens: Tokens, is_target: Tensor, targets: Tensor) -> Tensor:
        """Of the IDs `targets` [n, levels], each of which follows a token marked in `is_target`."""

    @abstractmethod
    def decoder(self, tokens: Tokens) -> NextCode:
        """Reads each history once, for all the beams of a search to share."""
