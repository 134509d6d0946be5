"""Finding a large catalogue's likely items without scoring them all: an inverted file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ...codebook.kmeans import fit_centres, nearest
from ...training.loop import seeded
from ...training.stored import load_tensors, save_tensors
from .groups import Groups

_MOST_CLUSTERS, _ITEMS_A_CLUSTER, _FITTED_A_CLUSTER = 2048, 32, 16
_REACH = 8


@dataclass(frozen=True)
class Clusters:
    centres: Tensor
    cluster_of: Tensor

    @classmethod
    def fit(cls, vectors: Tensor) -> Self:
        n_clusters = min(_MOST_CLUSTERS, max(1, len(vectors) // _ITEMS_A_CLUSTER))
        with seeded(0):
            sample = vectors[torch.randperm(len(vectors))[: n_clusters * _FITTED_A_CLUSTER]]
            centres = fit_centres(sample[:, None], 1, n_clusters)[0]
        return cls(centres, nearest(vectors, centres))

    def with_items(self, vectors: Tensor) -> "Clusters":
        return Clusters(self.centres, torch.cat([self.cluster_of, nearest(vectors, self.centres)]))

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.cluster_of, len(self.centres))

    def search(self, query: Tensor, prior: Tensor, most: int, allowed: Tensor | None) -> Tensor:
        """Items likely to lead by `vector @ query + prior`, with its centre for each vector."""
        scores, reach = self.centres @ query, float(_REACH * most)
        if allowed is not None:
            reach *= len(allowed) / max(1, int(allowed.count_nonzero()))
        best = scores.argsort(descending=True, stable=True)
        sizes = self.groups.sizes[best]
        items = self.groups.members(best[sizes.cumsum(0) - sizes < reach])
        if allowed is not None:
            items = items[allowed[items]]
        guesses = scores[self.cluster_of[items]] + prior[items]
        return items[guesses.topk(min(most, len(items)), sorted=False).indices]


class ItemIndex(NamedTuple):
    by_head: Clusters
    """Of the item head's vectors, so it is fitted again whenever the weights change."""
    by_text: Clusters

    def save(self, folder: Path) -> None:
        for name, clusters in self._asdict().items():
            parts = {"centres": clusters.centres, "cluster_of": clusters.cluster_of}
            save_tensors(parts, folder / f"index_{name}.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        files = [folder / f"index_{name}.safetensors" for name in cls._fields]
        if not files[0].exists():
            return None
        return cls(*(Clusters(**load_tensors(file)) for file in files))
