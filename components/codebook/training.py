"""Fitting a codebook to the training window, and measuring its health."""

from dataclasses import replace

import numpy as np
import torch

from ..arrays import Floats, Ints, changes
from ..data.dataset import Dataset
from ..training.loop import seeded
from .autoencoder import Encoder, lost_variance, train_autoencoder
from .codebook import Codebook, TimeSpace
from .health import Health
from .kmeans import fit_centres, quantize
from .measure import measure_health
from .settings import CodebookSettings
from .time_buckets import TimeBuckets, When
from .time_codes import FIRST_EVENT, TimeCodes

_MIN_ITEMS_A_CODE = 4
_MAX_POINTS = 50_000


def fit_codebook(
    train: Dataset, vectors: Floats, settings: CodebookSettings, seed: int
) -> tuple[Codebook, Health]:
    clicked = train.events.label == 1
    clicks, is_first = train.events[clicked], changes(train.user[clicked])
    gaps = np.diff(clicks.time, prepend=0)
    time = TimeCodes.fit(gaps[~is_first], clicks.hour[~is_first], settings.gap_buckets_per_decade)
    gap_codes = np.where(is_first, FIRST_EVENT, time.gap(gaps))
    when = When(
        gap_codes, clicks.time, clicks.hour, np.where(is_first, -1, np.roll(clicks.item, 1))
    )
    moments = TimeBuckets.fit(settings, when, gaps, time.n_gap_codes, seed)
    click_moments = moments.of(when)
    distinct, counts = np.unique(click_moments, return_counts=True)
    space = TimeSpace.fit(moments.vectors(distinct), counts / counts.sum())

    with seeded(seed) as random:
        time_centres = torch.zeros(0, space.basis.shape[1])
        if settings.time != "none" and not settings.early_fusion:
            time_centres = space(moments.vectors(distinct))
            if len(distinct) > settings.time_size:
                time_centres = fit_centres(time_centres[:, None], 1, settings.time_size)[0]
        encoder = Encoder(settings, vectors.shape[1], space.basis.shape[1] * settings.early_fusion)
        codebook = Codebook(settings, time, moments, space, encoder, torch.zeros(0), time_centres)

        items, item_moments = _points(vectors, clicks.item, click_moments, settings, random)
        texts = torch.from_numpy(vectors[items])
        inputs = codebook.inputs(texts, item_moments)
        size = max(1, min(settings.size, len(np.unique(items)) // _MIN_ITEMS_A_CODE))
        if settings.quantizer == "kmeans":
            centres = fit_centres(inputs[:, None], settings.levels, size)
            error = lost_variance(inputs, quantize(inputs[:, None], centres).nearest[:, 0])
        else:
            centres, error = train_autoencoder(encoder, inputs, settings, size, random)
        codebook = replace(codebook, centres=centres)
        return codebook, measure_health(codebook, vectors, items, item_moments, error, random)


def _points(
    vectors: Floats,
    items: Ints,
    moments: Ints,
    settings: CodebookSettings,
    random: np.random.Generator,
) -> tuple[Ints, Ints]:
    """The distinct (item, moment) pairs of the events, and each catalogue item at some moment."""
    catalog = np.arange(len(vectors))
    pairs = np.stack(
        [np.append(items, catalog), np.append(moments, random.choice(moments, len(catalog)))]
    )
    pairs[1] *= settings.early_fusion
    pairs = np.unique(pairs[:, np.asarray(vectors.any(axis=1))[pairs[0]]], axis=1)
    chosen = pairs[:, random.permutation(pairs.shape[1])[:_MAX_POINTS]]
    return chosen[0], chosen[1]
