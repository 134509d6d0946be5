"""AdamW, with a running average of the weights."""

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from . import distributed
from .lazy_rows import LazyRows

_BETAS = 0.9, 0.98


class AveragedAdamW:
    """Built on torch's function: its optimizer classes import the compiler, which takes seconds."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self.weight_decay = weight_decay
        large = {m.weight for m in network.modules() if isinstance(m, nn.Embedding) and m.sparse}
        free = [weight for weight in network.parameters() if weight.requires_grad]
        self.tables = [LazyRows(one, weight_decay, _BETAS[1]) for one in free if one in large]
        self.dense: list[Tensor] = [weight for weight in free if weight not in large]
        self.weights = [*self.dense, *(table.weight for table in self.tables)]
        self.average = [weight.detach().clone() for weight in self.dense]
        self.first_moments = [torch.zeros_like(weight) for weight in self.dense]
        self.second_moments = [torch.zeros_like(weight) for weight in self.dense]
        self.steps = [torch.zeros(()) for _ in self.dense]

    def state(self) -> list[Tensor]:
        """All that the next step depends on, the weights included."""
        own = [*self.dense, *self.average, *self.first_moments, *self.second_moments, *self.steps]
        return own + [part for table in self.tables for part in table.state()]

    def step(self, loss: Tensor, learning_rate: float, average_share: float) -> float:
        """`loss` is this process's part of the batch's. Returns the whole."""
        own = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        whole, *gradients = distributed.summed([loss.detach(), *own])
        with torch.no_grad():
            # Biases, norms and the learned time scales do not decay.
            for decays in (True, False):
                group = [at for at, weight in enumerate(self.dense) if (weight.ndim > 1) == decays]
                adamw(
                    [self.dense[at] for at in group],
                    [gradients[at].contiguous() for at in group],
                    [self.first_moments[at] for at in group],
                    [self.second_moments[at] for at in group],
                    [],
                    [self.steps[at] for at in group],
                    fused=True,
                    amsgrad=False,
                    beta1=_BETAS[0],
                    beta2=_BETAS[1],
                    lr=learning_rate,
                    weight_decay=self.weight_decay * decays,
                    eps=1e-8,
                    maximize=False,
                )
            for average, weight in zip(self.average, self.dense, strict=True):
                average.lerp_(weight, average_share)
            for table, gradient in zip(self.tables, gradients[len(self.dense) :], strict=True):
                table.step(gradient, learning_rate, average_share)
        return whole.item()

    @torch.no_grad()
    def swap_with_average(self) -> None:
        for average, weight in zip(self.average, self.dense, strict=True):
            average.data, weight.data = weight.data, average.data
        for table in self.tables:
            table.swap_with_average()
