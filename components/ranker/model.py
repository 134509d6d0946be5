"""A trained DTE ranker: all that it needs to answer, and its form on disk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl
import torch
from safetensors.torch import load_file
from torch import Tensor

from ..arrays import Floats, Ints, similar_lengths
from ..data.dataset import Dataset
from ..data.histories import Queries
from ..runtime.progress import progress
from ..training.stored import save_tensors
from .backbone import Start
from .batch import Batch, make_batch
from .click_model import ClickModel
from .facts import ItemFacts
from .network import RankerNetwork
from .schema import Schema
from .settings import RankerSettings

_PAIRS_A_BATCH, _PAIRS_A_DEEP_BATCH = 1024, 32
# Where format 1 kept each module.
_FORMAT_1_PLACES = {
    **dict.fromkeys(("field", "label"), "embedding.{}"),
    **dict.fromkeys(("macro", "micro"), "backbone.encoding.{}"),
    **dict.fromkeys(("context", "hour", "weekday", "gap"), "situation.{}"),
    "block": "backbone.blocks.0",
}


@dataclass(frozen=True)
class Ranker(ClickModel):
    network: RankerNetwork
    facts: ItemFacts

    @property
    def settings(self) -> RankerSettings:
        return self.network.settings

    @property
    def schema(self) -> Schema:
        return self.network.schema

    @property
    def n_items(self) -> int:
        return len(self.facts.fields) - 1

    @property
    def history_length(self) -> int:
        return self.settings.history

    @property
    def is_light(self) -> bool:
        return self.settings.blocks == 1

    def readable(self, queries: Queries) -> Queries:
        """A variant that reads no labels could not tell a click from a miss, so it gets clicks."""
        if "labels" in self.settings.features:
            return queries
        return queries.positives(self.n_items)

    def batch(
        self, queries: Queries, candidates: Ints, context: Ints, training: bool = False
    ) -> Batch:
        """Of queries that are `readable`."""
        known = self.facts, self.schema, self.settings
        return make_batch(queries, candidates, context, *known, training)

    @torch.no_grad()
    def logits(self, queries: Queries, candidates: Ints, context: Ints) -> Tensor:
        """Before calibration, for `candidates` [queries, n]. An item of -1 is unknown."""
        queries, logits = self.readable(queries), torch.empty(candidates.shape)
        pairs = _PAIRS_A_BATCH if self.settings.blocks == 1 else _PAIRS_A_DEEP_BATCH
        size = max(1, pairs // candidates.shape[1])
        for rows in progress(list(similar_lengths(queries.lengths, size)), "ranking"):
            for first in range(0, candidates.shape[1], pairs):
                some = slice(first, first + pairs)
                batch = self.batch(queries[rows], candidates[rows, some], context[rows])
                logits[rows, some] = self.network(batch, self.facts)
        return logits

    def probabilities(self, queries: Queries, candidates: Ints, context: Ints) -> Floats:
        scale, shift = self.network.calibration
        logits = self.logits(queries, candidates, context)
        return torch.sigmoid(logits * scale + shift).numpy(force=True)

    def with_facts(self, facts: ItemFacts) -> "Ranker":
        """A copy with the same weights. The catalogue may have grown at its end."""
        return Ranker(self.network.grown_to(len(facts.fields)), facts)

    def with_counts_of(
        self, data: Dataset, traffic: Dataset | None = None, moments: Sequence[int] | None = None
    ) -> "Ranker":
        text, moments = self.facts.text[1:].numpy(force=True), moments or [data.newest_time + 1]
        return self.with_facts(
            ItemFacts.gather(data, self.schema, self.settings, text, moments, traffic or data)
        )

    def with_counts_like(self, fresh: Self) -> "Ranker":
        return self.with_facts(fresh.facts)

    def with_items(self, new: pl.DataFrame, text: Floats | None, known: pl.DataFrame) -> "Ranker":
        return self.with_facts(self.facts.with_items(new, text, known, self.schema, self.settings))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, part in (("settings", self.settings), ("schema", self.schema)):
            (folder / f"{name}.json").write_text(part.model_dump_json(indent=2), encoding="utf-8")
        save_tensors(self.network.state_dict(), folder / "weights.safetensors")
        save_tensors(self.facts.to_tensors(), folder / "facts.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = json.loads((folder / "settings.json").read_bytes())
        schema = Schema.model_validate_json((folder / "schema.json").read_bytes())
        weights, stored = (load_file(folder / f"{n}.safetensors") for n in ("weights", "facts"))
        if "encoding" not in settings:
            weights = {_from_format_1(name): weight for name, weight in weights.items()}
            stored["text"] = torch.zeros(len(stored["fields"]), 0)
        facts = ItemFacts.from_tensors(stored)
        network = RankerNetwork(
            RankerSettings.from_stored(settings), schema, len(facts.fields), Start()
        )
        network.load_state_dict(weights)
        return cls(network.eval(), facts)


def _from_format_1(name: str) -> str:
    module, dot, rest = name.partition(".")
    return _FORMAT_1_PLACES.get(module, "{}").format(module) + dot + rest
