"""Training a generator, and refreshing it through the newest event."""

import numpy as np
import torch
import torch.nn.functional as F

from ...arrays import changes
from ...codebook.codebook import Codebook
from ...content.items import Content
from ...data.dataset import Dataset
from ...runtime.progress import progress
from ...training.checkpoint import Checkpoint
from ...training.loop import Epoch, fine_tune, fit, seeded
from ..model import Generator
from ..networks.building import build_network
from ..networks.compact import CompactNetwork
from ..networks.network import Network
from ..settings import GeneratorSettings
from ..signals.blend import Blend
from ..signals.counts import ItemCounts
from .objective import NextItemObjective
from .targets import Targets

_BLEND_TARGETS = 10_000


def train_generator(
    data: Dataset,
    content: Content,
    codebook: Codebook,
    settings: GeneratorSettings,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> tuple[Generator, list[Epoch]]:
    """Weights and counts come from the training window. Validation stops it and fits the blend."""
    known = data.before(data.info.test_start)
    train = known.before(data.info.validation_start)
    counts = ItemCounts.of(train)
    stopping = Targets.since(known, data.info.validation_start, settings.stopping_targets)
    with seeded(seed) as random:
        network = build_network(settings, codebook, content)
        if "pieces" in settings.inputs:
            _fit_pieces(network, train)

        def untuned() -> Generator:
            return Generator(network, Blend(), counts=counts).limited_to(train.items)

        curve = fit(
            network,
            NextItemObjective(network, train),
            settings,
            random,
            lambda: _mean_log_rank(untuned(), stopping),
            checkpoint,
        )
    generator = untuned().indexed()
    if settings.output == "blend":
        _fit_blend(generator, Targets.since(known, data.info.validation_start, _BLEND_TARGETS))
    return generator, curve


def refresh_generator(
    generator: Generator, data: Dataset, seed: int, checkpoint: Checkpoint | None = None
) -> tuple[Generator, list[Epoch]]:
    """Train on through the newest event. The codebook and the blend stay as they are."""
    fresh = generator.with_counts_of(data)
    objective = NextItemObjective(fresh.network, data, since=data.info.validation_start)
    with seeded(seed) as random:
        curve = fine_tune(fresh.network, objective, fresh.network.settings, random, checkpoint)
    return fresh.indexed(), curve


def _fit_pieces(network: Network, train: Dataset) -> None:
    assert isinstance(network, CompactNetwork)
    clicked = train.events.label == 1
    codes = network.ids.codes()[train.events.item[clicked]]
    network.pieces.fit(codes, torch.as_tensor(~changes(train.user[clicked])))


def _mean_log_rank(generator: Generator, targets: Targets) -> float:
    """Of the true item, which is steadier than HR@10. A search's misses count as just past it."""
    settings, scorer, mask = generator.network.settings, generator.scorer, generator.recommendable
    queries = targets.queries.positives(generator.n_items)
    usable = np.flatnonzero(targets.item < generator.n_items)
    queries, items = queries[usable], torch.as_tensor(targets.item[usable])
    # Filled in place: small results among the large scores would keep the heap from reusing them.
    ranks = np.zeros(len(queries), dtype=np.int64)
    for rows in progress(generator.batches(queries), "validating"):
        if settings.output == "codes":
            scores, worst = scorer.by_codes(queries[rows], settings.beam, mask), 2 * settings.beam
        else:
            scores, worst = scorer.by_items(queries[rows])[0], generator.n_items
            scores = scores if mask is None else scores.masked_fill_(~mask, -torch.inf)
        ahead = (scores >= scores.gather(1, items[rows, None])).numpy(force=True)
        ranks[rows] = np.minimum(worst, [np.count_nonzero(row) for row in ahead])
    counted = ranks[queries.lengths > 0]
    return float(np.log(counted.clip(min=1)).mean()) if len(counted) else 0.0


def _fit_blend(generator: Generator, targets: Targets) -> None:
    queries = targets.queries.positives(generator.n_items)
    items = torch.as_tensor(targets.item)
    weights = torch.as_tensor(targets.balanced_weights).float()
    batches, beam, recipe = [], generator.network.settings.beam, generator.blend.recipe
    for rows in progress(generator.batches(queries), "fitting the blend"):
        found = generator.scorer.candidates(queries[rows], beam, generator.recommendable, recipe)
        is_target = (found.item == items[rows, None]) & found.valid
        hit = is_target.any(1)
        place = is_target.int().argmax(1)
        batches.append([part[hit] for part in (*found[1:], place, weights[rows])])
    if not batches:
        return
    valid, signals, *rest = zip(*batches, strict=True)
    most = max(part.shape[1] for part in valid)
    generator.blend.fit(
        torch.cat([F.pad(part, (0, 0, 0, most - part.shape[1])) for part in signals]),
        torch.cat([F.pad(part, (0, most - part.shape[1])) for part in valid]),
        *(torch.cat(parts) for parts in rest),
    )
