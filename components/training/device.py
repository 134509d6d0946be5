"""The device that trains.

Code runs on a device inside `with device:`, where torch's factories and `torch.as_tensor` put
tensors there. What `torch.from_numpy` makes stays on the host, for NumPy to read.
"""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

import torch

from ..errors import ChronoRecError


def choose_device(wanted: Literal["auto", "cpu", "cuda"]) -> torch.device:
    """Under a launcher, each process of a machine takes the next GPU."""
    if wanted == "cpu" or not torch.cuda.is_available():
        if wanted == "cuda":
            raise ChronoRecError(
                "compute.device is cuda, and torch finds no GPU. Install a CUDA build of torch "
                "and its driver, or set it to auto."
            )
        return torch.device("cpu")
    number = int(os.environ.get("LOCAL_RANK", 0))
    if number >= (found := torch.cuda.device_count()):
        raise ChronoRecError(f"compute.launcher starts more processes than the {found} GPUs here.")
    torch.cuda.set_device(number)
    return torch.device("cuda", number)


def computing_on(device: torch.device) -> AbstractContextManager[object]:
    # The block sends every torch call through Python, which the CPU is spared.
    return nullcontext() if device.type == "cpu" else device
