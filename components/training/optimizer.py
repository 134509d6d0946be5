"""AdamW, with a running average of the weights."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AveragedAdamW:
    """Built on torch's function: its optimizer classes import the compiler, which takes seconds."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        self.weights = [weight for weight in parameters if weight.requires_grad]
        self.weight_decay = weight_decay
        self.average = [weight.detach().clone() for weight in self.weights]
        self.first_moments = [torch.zeros_like(weight) for weight in self.weights]
        self.second_moments = [torch.zeros_like(weight) for weight in self.weights]
        self.steps = [torch.zeros(()) for _ in self.weights]

    def step(self, loss: Tensor, learning_rate: float, average_share: float) -> None:
        gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        with torch.no_grad():
            # Biases, norms and the learned time scales do not decay.
            for decays in (True, False):
                group = [
                    at for at, weight in enumerate(self.weights) if (weight.ndim > 1) == decays
                ]
                adamw(
                    [self.weights[at] for at in group],
                    [gradients[at].contiguous() for at in group],
                    [self.first_moments[at] for at in group],
                    [self.second_moments[at] for at in group],
                    [],
                    [self.steps[at] for at in group],
                    fused=True,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.98,
                    lr=learning_rate,
                    weight_decay=self.weight_decay * decays,
                    eps=1e-8,
                    maximize=False,
                )
            for average, weight in zip(self.average, self.weights, strict=True):
                average.lerp_(weight, average_share)

    @torch.no_grad()
    def swap_with_average(self) -> None:
        for average, weight in zip(self.average, self.weights, strict=True):
            average.data, weight.data = weight.data, average.data
