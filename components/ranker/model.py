"""A trained ranker: all that it needs to answer, and its form on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..arrays import Floats, Ints, similar_lengths
from ..data.histories import Queries
from ..progress import progress
from .burst import Bursts
from .features import ItemFacts, Schema
from .network import RankerNetwork, TimeScales
from .settings import RankerSettings

_PAIRS_A_BATCH = 1024


@dataclass(frozen=True)
class Ranker:
    network: RankerNetwork
    facts: ItemFacts

    def forward(self, queries: Queries, candidates: Ints, context: Ints) -> Tensor:
        batch = self.facts.batch(queries, candidates, context, self.network.settings.history)
        logits: Tensor = self.network(batch)
        return logits

    @torch.no_grad()
    def logits(self, queries: Queries, candidates: Ints, context: Ints) -> Tensor:
        """Before calibration, for `candidates` [queries, n]. An item of -1 is unknown."""
        logits = torch.empty(candidates.shape)
        size = max(1, _PAIRS_A_BATCH // candidates.shape[1])
        for rows in progress(list(similar_lengths(queries.lengths, size)), "ranking"):
            logits[rows] = self.forward(queries[rows], candidates[rows], context[rows])
        return logits

    def probabilities(self, queries: Queries, candidates: Ints, context: Ints) -> Floats:
        scale, shift = self.network.calibration
        return np.asarray((self.logits(queries, candidates, context) * scale + shift).sigmoid())

    def with_items(self, new: pl.DataFrame, known: pl.DataFrame) -> "Ranker":
        """A copy that also knows the `new` items, by their attributes."""
        facts = self.facts.with_items(new, known, self.network.schema, self.network.settings)
        return Ranker(self.network.with_items(facts.fields), facts)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, part in (("settings", self.network.settings), ("schema", self.network.schema)):
            (folder / f"{name}.json").write_text(part.model_dump_json(indent=2), encoding="utf-8")
        save_file(self.network.state_dict(), folder / "weights.safetensors")
        facts = {"fields": self.facts.fields, "entity": self.facts.entity}
        save_file(facts | vars(self.facts.bursts), folder / "facts.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = RankerSettings.model_validate_json((folder / "settings.json").read_bytes())
        schema = Schema.model_validate_json((folder / "schema.json").read_bytes())
        stored = load_file(folder / "facts.safetensors")
        facts = ItemFacts(stored.pop("fields"), stored.pop("entity"), Bursts(**stored))
        network = RankerNetwork(settings, schema, facts.fields, TimeScales())
        network.load_state_dict(load_file(folder / "weights.safetensors"))
        return cls(network.eval(), facts)
