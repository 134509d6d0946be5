"""bfloat16, where the hardware has it. It has float32's range, so a loss needs no scaling."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

_allowed = ContextVar("bfloat16 is allowed", default=True)
_short_products = ContextVar("large products are in bfloat16", default=False)
# Below this many multiplications, the casts cost more than they save.
_LARGE_PRODUCT = 1 << 22
_PRODUCTS_ONLY = ("cpu",)


def allowing_bfloat16(allowed: bool) -> AbstractContextManager[None]:
    return _setting(_allowed, allowed)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _uses_bfloat16(device: torch.device) -> bool:
    return _allowed.get() and has_bfloat16(device)


def autocast(device: torch.device) -> AbstractContextManager[object]:
    if _uses_bfloat16(device):
        return torch.autocast(device.type, torch.bfloat16)
    return nullcontext()


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """For a training step. On a CPU only `product` gains, and autocast would slow the rest."""
    if device.type in _PRODUCTS_ONLY:
        return _setting(_short_products, _uses_bfloat16(device))
    return autocast(device)


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`inputs @ weight.T + bias`"""
    if not _short_products.get() or inputs.numel() * len(weight) < _LARGE_PRODUCT:
        return nn.functional.linear(inputs, weight, bias)
    result: Tensor = _ShortProduct.apply(inputs.flatten(0, -2), weight, bias)  # type: ignore[no-untyped-call]
    return result.view(*inputs.shape[:-1], -1)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return product(inputs, self.weight, self.bias)


class _ShortProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.shapes, short = (inputs.shape, weight.shape), (_short(inputs), _short(weight))
        context.save_for_backward(*short)
        result = _full(short[0] @ short[1].T, len(inputs), len(weight))
        return result if bias is None else result.add_(bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), gradient = context.saved_tensors, _short(gradients[0])
        of_inputs, of_weight, of_bias = context.needs_input_grad
        return (
            _full(gradient @ weight, *context.shapes[0]) if of_inputs else None,
            _full(gradient.T @ inputs, *context.shapes[1]) if of_weight else None,
            gradients[0].sum(0) if of_bias else None,
        )


def _short(matrix: Tensor) -> Tensor:
    """Padded to one of a few sizes, since oneDNN compiles a kernel for each shape that it meets."""
    rows, columns = matrix.shape
    padded = matrix.new_empty(_rounded_up(rows), _rounded_up(columns), dtype=torch.bfloat16)
    padded[:rows, :columns] = matrix
    padded[rows:].zero_()
    padded[:rows, columns:].zero_()
    return padded


def _full(padded: Tensor, rows: int, columns: int) -> Tensor:
    return padded[:rows, :columns].float()


def _rounded_up(size: int) -> int:
    step = 1 << max(4, size.bit_length() - 4)
    return -(-size // step) * step


@contextmanager
def _setting(variable: ContextVar[bool], value: bool) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
