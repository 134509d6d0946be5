"""A training's state on disk, so that one that is cut short goes on where it was."""

import os
import time
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from .stored import save_tensors

_MOST_TIME_WRITING = 1 / 20


class Checkpoint:
    """`key` names all that the training depends on. A file with another key is ignored."""

    def __init__(self, file: Path, key: Callable[[], str], every_seconds: float = 60) -> None:
        self.file, self.key, self.every_seconds = file, cache(key), every_seconds
        self.due = time.monotonic() + every_seconds
        self.resumed = False

    def restore(self, tensors: Mapping[str, Tensor]) -> str | None:
        """Fills the tensors, and returns the note that was saved with them."""
        if not self.file.exists():
            return None
        with safe_open(self.file, "pt") as stored, torch.no_grad():
            if stored.metadata()["key"] != self.key():
                return None
            for name, tensor in tensors.items():
                tensor.copy_(stored.get_tensor(name))
            self.resumed = True
            return str(stored.metadata()["note"])

    def is_due(self) -> bool:
        return time.monotonic() >= self.due

    def save(self, tensors: Mapping[str, Tensor], note: str) -> None:
        started, partial = time.monotonic(), self.file.with_suffix(".partial")
        self.file.parent.mkdir(parents=True, exist_ok=True)
        try:
            save_tensors(tensors, partial, {"key": self.key(), "note": note})
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(self.file)
        finally:
            partial.unlink(missing_ok=True)
        spent = time.monotonic() - started
        self.due = started + max(self.every_seconds, spent / _MOST_TIME_WRITING)
