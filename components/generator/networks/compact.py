"""A small network with one token for each event, a code head and an item head."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...codebook.codebook import Codebook
from ...content.items import Content
from ...data.size import is_large
from ...training.layers import item_embedding, rows_of, zero_embedding
from ...training.precision import Linear, product
from ..retrieval.trie import NextCode
from ..settings import GeneratorSettings
from .backbones import Backbone
from .code_head import CodeHead
from .network import Network
from .pieces import Pieces
from .tokens import Tokens

_ITEMS_AT_ONCE = 1 << 13


class CompactNetwork(Network):
    """It builds only the parts that its settings name."""

    def __init__(self, settings: GeneratorSettings, codebook: Codebook, content: Content) -> None:
        super().__init__(settings, codebook, content)
        vectors = self.vectors
        inputs, width = settings.inputs, settings.width
        if "text" in inputs:
            self.text = Linear(vectors.shape[1], width, bias=False)
            nn.init.orthogonal_(self.text.weight)
        if "words" in inputs:
            self.term = zero_embedding(self.n_terms, width)
        if "codes" in inputs:
            self.code = zero_embedding(codebook.levels * codebook.size, width)
            if "text" not in inputs:
                nn.init.normal_(self.code.weight, std=(codebook.levels * width) ** -0.5)
        if "item" in inputs:
            self.own = item_embedding(len(vectors), width)
            if settings.item_parts == {"item"}:
                nn.init.normal_(self.own.weight, std=width**-0.5)
        if "pieces" in inputs:
            self.pieces = Pieces(codebook.levels, codebook.size, settings.pieces, width)
        # A token has its own time and that of the event it predicts, as a request's is known.
        sizes: dict[str, int] = {}
        if "codes" in inputs and codebook.n_time_codes:
            sizes |= dict.fromkeys(("time_code", "next_time_code"), codebook.n_time_codes)
        if "gaps" in inputs:
            sizes |= dict.fromkeys(("gap", "next_gap"), codebook.time.n_gap_codes)
        if "clock" in inputs:
            sizes |= {"next_hour": 24, "next_weekday": 7}
        self.times = nn.ModuleDict({name: zero_embedding(n, width) for name, n in sizes.items()})
        self.backbone = Backbone(settings)
        if settings.output != "items":
            self.code_head = CodeHead(width, codebook.levels, codebook.size)

    def append_items(self, content: Content) -> None:
        super().append_items(content)
        if "item" in self.settings.inputs:
            grown = F.pad(self.own.weight.detach(), (0, 0, 0, len(content.vectors)))
            self.own = nn.Embedding.from_pretrained(grown, False, sparse=is_large(len(grown)))

    def items(self, index: Tensor) -> Tensor:
        """Unit vectors [n, width]. An item that training never saw has only its text and codes."""
        parts, total = self.settings.item_parts, torch.zeros(len(index), self.settings.width)
        if "text" in parts:
            total = total + self.text(rows_of(self.vectors, index))
        if "words" in parts:
            total = total + self.bags_of(index).sums(self.term.weight)
        if "codes" in parts:
            total = total + self._embed_codes(self.ids.codes()[index])
        if "item" in parts:
            rate = self.settings.item_dropout * (self.training and len(parts) > 1)
            own = self.own(index)
            total = total + (own * (torch.rand(len(index), 1) >= rate) if rate else own)
        return F.normalize(total, dim=-1, eps=1e-3)

    @torch.no_grad()
    def all_items(self, first: int = 0) -> Tensor:
        index = torch.arange(first, len(self.vectors))
        found = torch.empty(len(index), self.settings.width)
        for part in index.split(_ITEMS_AT_ONCE):
            found.index_copy_(0, part - first, self.items(part))
        return found

    def newest_state(self, tokens: Tokens, items: Tensor | None = None) -> Tensor:
        return self.states(tokens, items, newest_only=True)[:, -1]

    def states(
        self, tokens: Tokens, items: Tensor | None = None, newest_only: bool = False
    ) -> Tensor:
        """The state after each token. `items` [queries, length, width] saves working them out."""
        if items is None:
            used, place = tokens.item.unique(return_inverse=True)
            items = rows_of(self.items(used), place)
        inputs = self.settings.inputs
        if "codes" in inputs and self.ids.early_fusion:
            items = items + self._embed_codes(self.ids.of(tokens.item, tokens.moment[:, :-1]))
        if "pieces" in inputs:
            items = items + self.pieces(
                self.ids.of(tokens.item, tokens.moment[:, :-1]), tokens.real
            )
        columns = {"gap": tokens.gap, "hour": tokens.hour, "weekday": tokens.weekday}
        if "time_code" in self.times:
            columns["time_code"] = self.ids.time_codes(tokens.moment)
        for name, table in self.times.items():
            column = columns[name.removeprefix("next_")]
            items = items + table(column[:, 1:] if name.startswith("next_") else column[:, :-1])
        state: Tensor = self.backbone(items, tokens, newest_only)
        return state

    def item_logits(self, state: Tensor, items: Tensor) -> Tensor:
        """The cosine head: [queries, items]."""
        return product(F.normalize(state, dim=-1) / self.settings.temperature, items)

    def id_log_probability(self, tokens: Tokens, is_target: Tensor, targets: Tensor) -> Tensor:
        states = marked(self.states(tokens), is_target)
        return self.code_head.log_probability(states, targets[:, None])[:, 0]

    def decoder(self, tokens: Tokens) -> NextCode:
        return partial(self.code_head.next_code, self.newest_state(tokens))

    def _embed_codes(self, codes: Tensor) -> Tensor:
        rows = codes + torch.arange(self.codebook.levels) * self.codebook.size
        sums = F.embedding_bag(rows.flatten(0, -2), self.code.weight, mode="sum")
        return sums.view(*codes.shape[:-1], -1)


def marked(states: Tensor, mask: Tensor) -> Tensor:
    """`states[mask]`, with a quicker backward pass."""
    return states.flatten(0, 1).index_select(0, mask.flatten().nonzero()[:, 0])
