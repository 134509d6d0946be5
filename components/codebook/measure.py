"""Measuring a codebook's health on the points that it was fitted to."""

import numpy as np
import torch

from ..arrays import Floats, Ints
from .codebook import Codebook
from .health import Health


def measure_health(
    codebook: Codebook,
    vectors: Floats,
    items: Ints,
    moments: Ints,
    reconstruction_error: float,
    random: np.random.Generator,
) -> Health:
    texts = torch.from_numpy(vectors[items])
    found = codebook.quantize(texts, moments)
    shares = torch.stack([level.bincount(minlength=codebook.size) for level in found.codes.T])
    shares = shares / len(items)
    chosen = codebook.centres[torch.arange(codebook.levels), found.codes]
    shuffled = random.permutation(len(items))
    other_time = codebook.quantize(texts, moments[shuffled]).codes
    other_text = codebook.quantize(texts[shuffled], moments).codes
    distinct, counts = np.unique(moments, return_counts=True)
    ids = codebook.codes(torch.from_numpy(vectors[np.unique(items)]), distinct[counts.argmax()])
    return Health(
        usage=(shares > 0).float().mean(1).tolist(),
        perplexity=torch.special.entr(shares).sum(1).exp().tolist(),
        residual_norm=(found.inputs - chosen).norm(dim=2).mean(0).tolist(),
        time_dependence=(other_time != found.codes).float().mean(0).tolist(),
        text_dependence=(other_text != found.codes).float().mean(0).tolist(),
        id_collisions=1 - len(ids.unique(dim=0)) / len(ids),
        reconstruction_error=reconstruction_error,
    )
