"""A fitted codebook: from an item's vector and a moment to a semantic ID."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load_file
from torch import Tensor

from ..arrays import Floats, Ints
from ..training.stored import save_tensors
from .autoencoder import Encoder
from .kmeans import Quantized, nearest, quantize
from .settings import CodebookSettings
from .time_buckets import TimeBuckets
from .time_codes import TimeCodes

_ARRAYS, _SETTINGS = "codebook.safetensors", "codebook.json"
_ITEMS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class TimeSpace:
    """Centres time vectors, scales them to a variance of 1, and drops the directions that
    training never used. Distances between training's moments stay as they were."""

    mean: Floats
    basis: Floats

    @classmethod
    def fit(cls, vectors: Floats, shares: Floats) -> Self:
        mean = shares @ vectors
        _, spread, directions = np.linalg.svd(
            (vectors - mean) * np.sqrt(shares)[:, None], full_matrices=False
        )
        used = directions[: max(1, int((spread > 1e-6).sum()))]
        return cls(mean, used.T / max(float(np.linalg.norm(spread)), 1e-3))

    def __call__(self, vectors: Floats) -> Tensor:
        return torch.from_numpy((vectors - self.mean) @ self.basis).float()


@dataclass(frozen=True)
class Codebook:
    settings: CodebookSettings
    time: TimeCodes
    moments: TimeBuckets
    time_space: TimeSpace
    encoder: Encoder
    centres: Tensor
    """[levels, size, width]"""
    time_centres: Tensor
    """[time codes, width]. Only late fusion has any."""

    @property
    def levels(self) -> int:
        return self.centres.shape[0]

    @property
    def size(self) -> int:
        return self.centres.shape[1]

    @property
    def n_time_codes(self) -> int:
        return len(self.time_centres)

    def time_vectors(self, moments: Ints) -> tuple[Tensor, Tensor]:
        """The vectors of the distinct moments, and each given one's place among them."""
        distinct, place = np.unique(moments, return_inverse=True)
        return self.time_space(self.moments.vectors(distinct)), torch.from_numpy(place)

    def inputs(self, vectors: Tensor, moments: Ints) -> Tensor:
        """What is quantized: the text alone or, in early fusion, beside the time (Eq. 6)."""
        if not self.settings.early_fusion:
            return vectors
        share, (times, place) = self.settings.time_share, self.time_vectors(moments)
        return torch.cat([vectors * (1 - share) ** 0.5, times[place] * share**0.5], dim=1)

    @torch.no_grad()
    def quantize(self, vectors: Tensor, moments: Ints) -> Quantized:
        return quantize(self.encoder(self.inputs(vectors, moments)), self.centres)

    def codes(self, vectors: Tensor, moment: int = 0) -> Tensor:
        """Of every item at one moment: [items, levels]."""
        parts = vectors.split(_ITEMS_AT_ONCE)
        with torch.autocast("cpu", enabled=False):  # whatever the precision of the first to ask
            found = [self.quantize(part, np.full(len(part), moment)).codes for part in parts]
        return torch.cat(found)

    def time_code(self, moment: int) -> int:
        with torch.autocast("cpu", enabled=False):
            return int(nearest(self.time_vectors(np.array([moment]))[0], self.time_centres))

    def save(self, folder: Path) -> None:
        (folder / _SETTINGS).write_text(self.settings.model_dump_json(indent=2), encoding="utf-8")
        moments = {name: part for name, part in vars(self.moments).items() if name != "settings"}
        groups = {
            "time": asdict(self.time),
            "moments": moments,
            "time_space": asdict(self.time_space),
            "encoder": self.encoder.state_dict(),
            "centres": {"items": self.centres, "times": self.time_centres},
        }
        arrays = {
            f"{group}/{name}": np.ascontiguousarray(array)
            for group, parts in groups.items()
            for name, array in parts.items()
        }
        save_tensors(arrays, folder / _ARRAYS)

    @classmethod
    def load(cls, folder: Path, text_width: int) -> Self:
        settings = CodebookSettings.from_stored(json.loads((folder / _SETTINGS).read_bytes()))
        arrays = load_file(folder / _ARRAYS)

        def group(name: str) -> dict[str, np.ndarray]:
            stored = ((key.split("/"), array) for key, array in arrays.items())
            return {part: array for (owner, part), array in stored if owner == name}

        def tensors(name: str) -> dict[str, Tensor]:
            return {part: torch.from_numpy(array) for part, array in group(name).items()}

        space, centres = TimeSpace(**group("time_space")), tensors("centres")
        with torch.device("cpu"):  # so that no item's ID depends on the device that trains
            encoder = Encoder(settings, text_width, space.basis.shape[1] * settings.early_fusion)
        encoder.load_state_dict(tensors("encoder"))
        time, moments = TimeCodes(**group("time")), TimeBuckets(settings, **group("moments"))
        return cls(settings, time, moments, space, encoder, centres["items"], centres["times"])
