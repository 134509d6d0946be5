"""The paper's backbone: a pretrained causal language model, fine-tuned on ID tokens."""

import copy
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from ...codebook.codebook import Codebook
from ...content.hub import load_pretrained
from ...content.items import Content
from ...errors import ChronoRecError
from ..retrieval.trie import NextCode
from ..settings import GeneratorSettings
from .compact import marked
from .network import Network
from .tokens import Tokens

CONFIG_FOLDER = "language_model"


class LanguageNetwork(Network):
    """An event is its time code, if it has one, and then its item's codes.

    The ID tokens are a vocabulary of their own, so logits are only ever over one level's codes.
    """

    def __init__(
        self,
        settings: GeneratorSettings,
        codebook: Codebook,
        content: Content,
        saved_in: Path | None = None,
    ) -> None:
        super().__init__(settings, codebook, content)
        with torch.device("cpu"):  # transformers has its own ways with a default device
            loaded = _load(settings.language_model, saved_in)
        self.model = loaded.to(self.vectors.device)
        words = self.model.get_input_embeddings().weight.requires_grad_(False)
        n_tokens = codebook.levels * codebook.size + codebook.n_time_codes
        start = words.mean(0) + words.std(0) * torch.randn(n_tokens, words.shape[1])
        self.tokens = nn.Embedding.from_pretrained(start, freeze=False)
        with torch.no_grad():
            state_width = self.model.eval()(inputs_embeds=start[None, :1])[0].shape[2]
        self.write_code = nn.Parameter(torch.zeros(codebook.levels, codebook.size, state_width))
        self.per_event = codebook.levels + bool(codebook.n_time_codes)
        self.queries_at_once = max(1, 200 // settings.beam)
        needed = (settings.history + 1) * self.per_event
        if needed > (most := getattr(self.model.config, "max_position_embeddings", needed)):
            raise ChronoRecError(
                f"{settings.language_model} reads {most} tokens, and a history of "
                f"{settings.history} events needs {needed}. Lower history."
            )

    def save_shape(self, folder: Path) -> None:
        self.model.config.save_pretrained(folder / CONFIG_FOLDER)

    def id_log_probability(self, tokens: Tokens, is_target: Tensor, targets: Tensor) -> Tensor:
        levels = self.codebook.levels
        last = targets[is_target.sum(1).cumsum(0) - 1]
        sequence, real = self._sequence(tokens, last)
        states = self._read(sequence[:, :-1], real[:, :-1])[0]
        # A state predicts the next token. These are the states before each later event's codes.
        states = states[:, self.per_event - 1 :].unflatten(1, (-1, self.per_event))[:, :, -levels:]
        logits = torch.einsum("nld,lcd->nlc", marked(states, is_target), self.write_code)
        return logits.log_softmax(2).gather(2, targets[..., None]).sum((1, 2))

    def decoder(self, tokens: Tokens) -> NextCode:
        levels = self.codebook.levels
        sequence, real = self._sequence(tokens, torch.zeros(len(tokens.item), levels).long())
        real = real[:, :-levels]
        history = self._read(sequence[:, :-levels], real, use_cache=True)

        def next_code(prefix: Tensor) -> Tensor:
            n_queries, beams, level = prefix.shape
            state = history.last_hidden_state[:, -1:]
            if level:
                cache = copy.deepcopy(history.cache)
                cache.reorder_cache(torch.arange(n_queries).repeat_interleave(beams))
                mask = F.pad(real, (0, level), value=True).repeat_interleave(beams, dim=0)
                written = (prefix + torch.arange(level) * self.codebook.size).flatten(0, 1)
                state = self._read(written, mask, cache=cache)[0][:, -1]
                state = state.view(n_queries, beams, -1)
            return F.log_softmax(state @ self.write_code[level].T, dim=2)

        return next_code

    def _sequence(self, tokens: Tokens, last: Tensor) -> tuple[Tensor, Tensor]:
        """The history and then the ID `last`, as token numbers, and which tokens are real."""
        codebook = self.codebook
        codes = torch.cat([self.ids.of(tokens.item, tokens.moment[:, :-1]), last[:, None]], dim=1)
        numbers = codes + torch.arange(codebook.levels) * codebook.size
        if codebook.n_time_codes:
            time = self.ids.time_codes(tokens.moment) + codebook.levels * codebook.size
            numbers = torch.cat([time[..., None], numbers], dim=2)
        real = F.pad(tokens.real, (0, 1), value=True).repeat_interleave(self.per_event, dim=1)
        return numbers.flatten(1), real

    def _read(self, numbers: Tensor, real: Tensor, **options: Any) -> Any:
        """`real` also covers the tokens that a cache in `options` holds."""
        places = (real.cumsum(1) - 1).clamp(min=0)[:, -numbers.shape[1] :]
        return self.model(
            inputs_embeds=self.tokens(numbers),
            attention_mask=real.long(),
            position_ids=places,
            **{"use_cache": "cache" in options} | options,
        )


def _load(name: str, saved_in: Path | None) -> Any:
    """A saved network needs only the model's shape, and so no download."""
    if saved_in:
        config = AutoConfig.from_pretrained(saved_in / CONFIG_FOLDER)
        return AutoModel.from_config(config, dtype=torch.float32)  # type: ignore[no-untyped-call]
    load = partial(AutoModel.from_pretrained, dtype=torch.float32, trust_remote_code=False)
    return load_pretrained(name, load, "language_model")
