"""Fitting a few parameters to convergence."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor


def minimize(loss: Callable[[], Tensor], parameters: Iterable[Tensor]) -> None:
    optimizer = torch.optim.LBFGS(parameters, max_iter=60, line_search_fn="strong_wolfe")

    def with_gradient() -> Tensor:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        return value

    optimizer.step(with_gradient)
