"""Training a generator, and refreshing it through the newest event."""

import numpy as np
import torch
import torch.nn.functional as F

from ..arrays import Floats
from ..codebook.codebook import Codebook
from ..data.dataset import Dataset
from ..training.loop import Epoch, fine_tune, fit, seeded
from .blend import Blend
from .candidates import CandidateSearch
from .counts import ItemCounts
from .model import Generator, query_batches
from .network import GeneratorNetwork
from .objective import NextItemObjective
from .settings import GeneratorSettings
from .targets import Targets

_STOPPING_TARGETS = 4000
_BLEND_TARGETS = 10_000


def train_generator(
    data: Dataset, vectors: Floats, codebook: Codebook, settings: GeneratorSettings, seed: int
) -> tuple[Generator, list[Epoch]]:
    """Weights and counts come from the training window. Validation stops it and fits the blend."""
    known = data.before(data.info.test_start)
    train = known.before(data.info.validation_start)
    counts = ItemCounts.of(train)
    with seeded(seed) as random:
        item_vectors = torch.from_numpy(vectors)
        network = GeneratorNetwork(
            settings, codebook, item_vectors, codebook.text_codes(item_vectors)
        )
        stopping = Targets.since(known, data.info.validation_start, _STOPPING_TARGETS)
        curve = fit(
            network,
            NextItemObjective(network, train),
            settings,
            random,
            validation_loss=lambda: _ranking_loss(CandidateSearch(network, counts), stopping),
        )
    generator = Generator(network, Blend(), counts)
    _fit_blend(generator, Targets.since(known, data.info.validation_start, _BLEND_TARGETS))
    return generator, curve


def with_counts_of(generator: Generator, data: Dataset) -> Generator:
    """The same weights, with the items, trend and co-occurrence of a longer log."""
    network = generator.network.grown(len(data.items))
    return Generator(network, generator.blend, ItemCounts.of(data))


def refresh_generator(
    generator: Generator, data: Dataset, seed: int
) -> tuple[Generator, list[Epoch]]:
    """Train on through the newest event. The codebook and the blend stay as they are."""
    fresh = with_counts_of(generator, data)
    objective = NextItemObjective(fresh.network, data, since=data.info.validation_start)
    with seeded(seed) as random:
        return fresh, fine_tune(fresh.network, objective, fresh.network.settings, random)


def _ranking_loss(search: CandidateSearch, targets: Targets) -> float:
    """The mean log rank of the true item under the item head, which is steadier than HR@10."""
    n_items = len(search.items)
    queries = targets.queries.positives(n_items)
    usable = np.flatnonzero((targets.item < n_items) & (queries.lengths > 0))
    queries, items = queries[usable], torch.from_numpy(targets.item[usable])
    total = 0.0
    for rows in query_batches(queries, n_items):
        logits = search.network.item_logits(search.state(queries[rows]), search.items)
        ranks = (logits >= logits.gather(1, items[rows, None])).sum(1)
        total += float(ranks.log().sum())
    return total / max(len(usable), 1)


def _fit_blend(generator: Generator, targets: Targets) -> None:
    queries = targets.queries.positives(generator.n_items)
    usable = np.flatnonzero(queries.lengths > 0)
    items = torch.from_numpy(targets.item[usable])
    weights = torch.from_numpy(targets.balanced_weights[usable]).float()
    batches = []
    for rows, found in generator.candidates(queries[usable], k=1):
        is_target = (found.item == items[rows, None]) & found.valid
        hit = is_target.any(1)
        place = is_target[hit].int().argmax(1)
        batches.append(
            (found.signals[hit], found.valid[hit], found.situation[hit], place, weights[rows][hit])
        )
    if not batches:
        return
    signals, valid, *rest = zip(*batches, strict=True)
    most = max(part.shape[1] for part in valid)
    generator.blend.fit(
        torch.cat([F.pad(part, (0, 0, 0, most - part.shape[1])) for part in signals]),
        torch.cat([F.pad(part, (0, most - part.shape[1])) for part in valid]),
        *(torch.cat(parts) for parts in rest),
    )
