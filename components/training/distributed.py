"""The processes that train one network together. Without a launcher, there is one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Meet the others, by the variables that torchrun and accelerate set."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    # Only the leader validates, and on a large log the others may wait long for it.
    patience = timedelta(hours=12)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=patience)
    yield
    dist.destroy_process_group()


def from_leader(value: float) -> float:
    """So that all stop at the same epoch, whatever their own hardware would have rounded to."""
    if size() == 1:
        return value
    shared = torch.tensor(value, dtype=torch.float64)
    dist.broadcast(shared, 0)
    return shared.item()


def summed(parts: Sequence[Tensor]) -> list[Tensor]:
    """Each part's sum over the processes. All the dense ones travel as one message."""
    if size() == 1:
        return list(parts)
    dense = [part for part in parts if not part.is_sparse]
    message = torch.cat([part.flatten() for part in dense])
    dist.all_reduce(message)
    sums = iter(message.split([part.numel() for part in dense]))
    return [_summed_rows(part) if part.is_sparse else next(sums).view_as(part) for part in parts]


def _summed_rows(part: Tensor) -> Tensor:
    """NCCL cannot add sparse tensors, so each process gets the others' rows, padded alike."""
    part = part.coalesce()
    counts = [int(count) for count in _gathered(torch.tensor([len(part.values())]))]
    missing = max(counts) - len(part.values())
    rows, values = (
        torch.cat([one[:count] for one, count in zip(_gathered(padded), counts, strict=True)])
        for padded in (
            F.pad(part.indices()[0], (0, missing)),
            F.pad(part.values(), (0, 0, 0, missing)),
        )
    )
    return torch.sparse_coo_tensor(rows[None], values, part.shape, check_invariants=False)


def _gathered(own: Tensor) -> list[Tensor]:
    everyones = [torch.empty_like(own) for _ in range(size())]
    dist.all_gather(everyones, own)
    return everyones
