"""Tensors and arrays in safetensors files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..errors import TransientError


def save_tensors(parts: Mapping[str, Any], file: Path, notes: dict[str, str] | None = None) -> None:
    """With the mode of any new file. safetensors would let only the owner read it."""
    file.touch()
    mode = file.stat().st_mode
    tensors = {
        name: (part if isinstance(part, Tensor) else torch.from_numpy(part)).contiguous()
        for name, part in parts.items()
    }
    try:
        save_file(tensors, file, notes)
    except SafetensorError as error:  # such as a full disk
        raise TransientError(f"{file} cannot be written: {error}") from None
    file.chmod(mode)


def load_tensors(file: Path) -> dict[str, Tensor]:
    """Onto the device that is computing."""
    return {name: torch.as_tensor(tensor) for name, tensor in load_file(file).items()}
