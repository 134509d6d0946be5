from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from chronorec.components.data.histories import Events
from chronorec.components.ranker.impressions import Impressions
from chronorec.components.ranker.model import Ranker
from chronorec.components.ranker.negatives import Negatives
from chronorec.components.ranker.network import _renumber
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import train_ranker, with_bursts_of
from support import TINY_RANKER


def scores(ranker, data, rows, candidates=None):
    shown = Impressions.at(data, rows, ranker.network.schema)
    candidates = shown.item[:, None] if candidates is None else candidates
    return ranker.probabilities(shown.queries, candidates, shown.context)


@pytest.fixture(scope="module")
def rows(dataset):
    return dataset.sample_since(0, 40)


def test_shared_and_padded_passes_equal_one_pair_at_a_time(ranker, dataset, rows):
    candidates = np.random.default_rng(0).integers(-1, len(dataset.items), (len(rows), 4))
    alone = [
        [scores(ranker, dataset, np.array([row]), np.array([[item]])).item() for item in items]
        for row, items in zip(rows, candidates, strict=True)
    ]
    np.testing.assert_allclose(scores(ranker, dataset, rows, candidates), alone, atol=1e-6)


def test_nothing_at_or_after_an_impression_changes_its_score(ranker, dataset, rows):
    for row in rows[:10, None]:
        later = pl.col("time") >= dataset.events.time[row[0]]
        table = dataset.table.with_columns(
            label=pl.when(later).then(1 - pl.col("label")).otherwise("label"),
            item=pl.when(later).then(pl.col("item") % 3).otherwise("item"),
        )
        found, expected = (
            scores(with_bursts_of(ranker, data), data, row, np.arange(20)[None])
            for data in (replace(dataset, table=table), dataset)
        )
        np.testing.assert_array_equal(found, expected)


def test_training_moves_the_time_scales_and_calibrates(ranker, dataset):
    assert ranker.network.micro.log_strength.exp().item() != pytest.approx(0.1, rel=0.01)
    known = dataset.before(dataset.info.test_start)
    rows = known.sample_since(dataset.info.validation_start, 10**6)
    assert scores(ranker, known, rows).mean() == pytest.approx(
        known.events.label[rows].mean(), abs=0.01
    )


def test_bursts_can_be_those_of_the_shop(dataset):
    settings = RankerSettings(**TINY_RANKER | {"burst_entity": "shop", "max_epochs": 1})
    entity = train_ranker(dataset, settings, seed=0)[0].facts.entity[1:].tolist()
    assert (
        len(set(entity))
        == len(set(zip(entity, dataset.items["attribute:shop"], strict=True)))
        == 20
    )


@pytest.mark.parametrize("n_items", [50, 10**6])
def test_renumbering_equals_unique(n_items):
    items = torch.randint(50, (6, 7), generator=torch.Generator().manual_seed(0))
    used, place = _renumber(items, n_items)
    assert used.tolist() == sorted(set(items.flatten().tolist()))
    assert torch.equal(used[place], items)


def test_negatives_are_other_items_that_had_arrived():
    item, time = np.array([3, 0, 3, 2, 0, 4]), np.array([1, 1, 2, 3, 4, 5])
    events = Events(item, time, time, np.ones_like(item))
    negatives = Negatives(events, n_items=6)
    drawn = negatives.draw(item.repeat(2000), time.repeat(2000), np.random.default_rng(0))
    found = [set(rows.ravel()) for rows in np.split(drawn, 6)]
    assert found == [{0}, {3}, {0}, {0, 3}, {2, 3}, {0, 2, 3}]
    mean = np.bincount(drawn.ravel(), minlength=6) / 2000
    np.testing.assert_allclose(mean, negatives.expected(events), atol=0.15)


def test_a_saved_ranker_scores_the_same(ranker, dataset, rows, tmp_path):
    ranker.save(tmp_path)
    found = scores(Ranker.load(tmp_path), dataset, rows)
    np.testing.assert_array_equal(found, scores(ranker, dataset, rows))
