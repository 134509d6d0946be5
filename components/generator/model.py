"""A trained generator: all that it needs to answer, and its form on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from ..arrays import Floats, Ints, similar_lengths
from ..codebook.codebook import Codebook
from ..data.histories import Queries
from ..progress import progress
from .blend import Blend
from .candidates import Candidates, CandidateSearch
from .counts import ItemCounts
from .network import GeneratorNetwork
from .settings import GeneratorSettings

_SCORES_A_BATCH = 2_000_000


def query_batches(queries: Queries, n_items: int) -> list[Ints]:
    """Batches small enough that a score for every item stays in the processor's cache."""
    return list(similar_lengths(queries.lengths, int(np.clip(_SCORES_A_BATCH // n_items, 8, 256))))


@dataclass(frozen=True)
class Generator:
    network: GeneratorNetwork
    blend: Blend
    counts: ItemCounts

    @property
    def n_items(self) -> int:
        return len(self.network.vectors)

    @cached_property
    def search(self) -> CandidateSearch:
        return CandidateSearch(self.network, self.counts)

    def candidates(
        self, queries: Queries, k: int, given: Ints | None = None
    ) -> Iterator[tuple[Ints, Candidates]]:
        """Batches of row numbers with their candidates. Histories hold positives only."""
        width = max(k, self.network.settings.beam)
        for rows in progress(query_batches(queries, self.n_items), "recommending"):
            allowed = None if given is None else torch.from_numpy(given[rows])
            yield rows, self.search.find(queries[rows], width, allowed)

    @torch.no_grad()
    def recommend(self, queries: Queries, k: int, given: Ints | None = None) -> tuple[Ints, Floats]:
        """The best items and their scores, both [queries, k]. An item of -1 fills a short list.

        `given` [queries, n], padded with -1, limits each query to those items. A query with no
        positive event on a known item gets what is trending.
        """
        queries = queries.positives(self.n_items)
        items = np.full((len(queries), k), -1)
        scores = np.zeros((len(queries), k), dtype=np.float32)

        def keep_best(rows: Ints, offered: torch.Tensor, shares: torch.Tensor) -> None:
            best, place = (part[:, :k] for part in shares.sort(descending=True, stable=True))
            chosen = offered.gather(1, place).masked_fill(best < 0, -1)
            items[rows, : best.shape[1]], scores[rows, : best.shape[1]] = chosen, best.clamp(min=0)

        known = np.flatnonzero(queries.lengths > 0)
        for rows, found in self.candidates(
            queries[known], k, None if given is None else given[known]
        ):
            shares = self.blend(found.signals, found.valid, found.situation).exp()
            keep_best(known[rows], found.item, shares.masked_fill(~found.valid, -1))

        if len(unknown := np.flatnonzero(queries.lengths == 0)):
            trend = self.counts.trend / self.counts.trend.sum()
            if given is None:
                offered = trend.argsort(descending=True, stable=True)[None, :k]
            else:
                offered = torch.from_numpy(given[unknown])
            keep_best(unknown, offered, trend[offered].masked_fill(offered < 0, -1))
        return items, scores

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        settings = self.network.settings.model_dump_json(indent=2)
        (folder / "settings.json").write_text(settings, encoding="utf-8")
        self.network.codebook.save(folder)
        save_file(self.network.state_dict(), folder / "weights.safetensors")
        save_file(self.blend.state_dict(), folder / "blend.safetensors")
        save_file(self.counts._asdict(), folder / "counts.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = GeneratorSettings.model_validate_json((folder / "settings.json").read_bytes())
        weights = load_file(folder / "weights.safetensors")
        network = GeneratorNetwork(
            settings, Codebook.load(folder), weights["vectors"], weights["codes"]
        )
        network.load_state_dict(weights)
        blend = Blend()
        blend.load_state_dict(load_file(folder / "blend.safetensors"))
        return cls(network.eval(), blend, ItemCounts(**load_file(folder / "counts.safetensors")))
