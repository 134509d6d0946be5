"""Reading tensors onto the device that is computing."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor


def load_tensors(file: Path) -> dict[str, Tensor]:
    return {name: torch.as_tensor(tensor) for name, tensor in load_file(file).items()}
