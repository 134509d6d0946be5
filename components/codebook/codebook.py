"""Semantic IDs by late fusion with relative time: text codes, and a code for the gap."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor

from ..arrays import Floats
from ..data.dataset import Dataset
from .kmeans import fit_residual_kmeans, quantize
from .settings import CodebookSettings
from .time_codes import TimeCodes

_FILE = "codebook.safetensors"
_MIN_ITEMS_A_CODE = 4


@dataclass(frozen=True)
class Codebook:
    centres: Tensor
    """[levels, size, width]"""
    time: TimeCodes

    @classmethod
    def fit(cls, train: Dataset, vectors: Floats, settings: CodebookSettings, seed: int) -> Self:
        described = torch.from_numpy(vectors[vectors.any(axis=1)])
        size = max(1, min(settings.size, len(described) // _MIN_ITEMS_A_CODE))
        centres = fit_residual_kmeans(described, settings.levels, size, seed)
        clicked = train.events.label == 1
        clicks, same_user = train.events[clicked], np.diff(train.user[clicked]) == 0
        gaps, hours = np.diff(clicks.time)[same_user], clicks.hour[1:][same_user]
        return cls(centres, TimeCodes.fit(gaps, hours, settings.gap_buckets_per_decade))

    @property
    def levels(self) -> int:
        return self.centres.shape[0]

    @property
    def size(self) -> int:
        return self.centres.shape[1]

    def text_codes(self, vectors: Tensor) -> Tensor:
        """[items, levels]"""
        return quantize(vectors, self.centres)[0]

    def health(self, vectors: Floats) -> dict[str, float]:
        described = torch.from_numpy(vectors[vectors.any(axis=1)])
        codes, residual = quantize(described, self.centres)
        return {
            "code_usage": min(len(level.unique()) for level in codes.T) / self.size,
            "id_collisions": 1 - len(codes.unique(dim=0)) / len(codes),
            "reconstruction_error": float(residual.square().sum(1).mean()),
        }

    def save(self, folder: Path) -> None:
        save_file({"centres": self.centres.numpy(), **asdict(self.time)}, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_file(folder / _FILE)
        return cls(torch.from_numpy(arrays.pop("centres")), TimeCodes(**arrays))
