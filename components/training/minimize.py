"""Fitting a few parameters to convergence."""

from collections.abc import Callable, Iterable

import torch
from scipy import optimize
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ..arrays import Floats


def minimize(
    loss: Callable[[], Tensor],
    parameters: Iterable[Tensor],
    limits: tuple[Iterable[Tensor], Iterable[Tensor]] | None = None,
) -> None:
    """L-BFGS. The parameters end at the minimum, between their lower and upper `limits`."""
    free = list(parameters)

    def value_and_gradient(point: Floats) -> tuple[float, Floats]:
        vector_to_parameters(torch.tensor(point, dtype=torch.float32), free)
        value = loss()
        return value.item(), parameters_to_vector(torch.autograd.grad(value, free)).numpy(
            force=True
        ).astype(float)

    start = parameters_to_vector(free).numpy(force=True)
    bounds = limits and optimize.Bounds(*(parameters_to_vector(side).tolist() for side in limits))
    options = {"maxiter": 100, "ftol": 1e-6}
    # Idle BLAS threads spin, and would take the cores from torch.
    with threadpool_limits(1, "blas"):
        best = optimize.minimize(
            value_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
    for parameter, value in zip(
        free, torch.tensor(best.x).split([p.numel() for p in free]), strict=True
    ):
        parameter.data = value.float().view_as(parameter).clone()
