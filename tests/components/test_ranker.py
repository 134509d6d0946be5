from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from chronorec.components.data.histories import Events
from chronorec.components.data.times import DAY
from chronorec.components.ranker.effects import Effects
from chronorec.components.ranker.embedding import _renumber
from chronorec.components.ranker.explain import time_scales
from chronorec.components.ranker.impressions import Impressions
from chronorec.components.ranker.model import Ranker
from chronorec.components.ranker.negatives import Negatives
from chronorec.components.ranker.rates import training_moments
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import _start, train_ranker
from chronorec.flows.presets import PRESETS
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TINY_RANKER


def scores(ranker, data, rows, candidates=None):
    shown = Impressions.at(data, rows, ranker.schema)
    candidates = shown.item[:, None] if candidates is None else candidates
    return ranker.probabilities(shown.queries, candidates, shown.context)


@pytest.fixture(scope="module")
def rows(dataset):
    return dataset.sample_since(0, 40)


@pytest.fixture(scope="module")
def pure(dataset):
    return train_variant(dataset, "paper-dte", burst_entity="shop")


def train_variant(data, name, **changes):
    small = TINY_RANKER | {"max_epochs": 1} | changes
    return train_ranker(data, PRESETS["dte"].variants()[name].model_copy(update=small), seed=0)[0]


def assert_batching_changes_no_score(ranker, dataset, rows):
    candidates = np.random.default_rng(0).integers(-1, len(dataset.items), (len(rows), 3))
    alone = [
        [scores(ranker, dataset, np.array([row]), np.array([[item]])).item() for item in items]
        for row, items in zip(rows, candidates, strict=True)
    ]
    np.testing.assert_allclose(scores(ranker, dataset, rows, candidates), alone, atol=1e-6)


def test_shared_and_padded_passes_equal_one_pair_at_a_time(ranker, dataset, rows):
    assert_batching_changes_no_score(ranker, dataset, rows)


@pytest.mark.parametrize("name", PRESETS["dte"].variants())
def test_each_of_the_papers_variants_trains_saves_and_ignores_padding(
    name, dataset, rows, tmp_path
):
    ranker = train_variant(dataset, name, burst_entity="shop")
    assert ranker.network.calibration.tolist() == [1, 0]
    ranker.save(tmp_path)
    loaded = Ranker.load(tmp_path)
    np.testing.assert_array_equal(scores(loaded, dataset, rows), scores(ranker, dataset, rows))
    assert_batching_changes_no_score(loaded, dataset, rows[:8])


def test_a_deeper_ranker_scores_many_candidates_in_parts(dataset, rows):
    ranker = train_variant(dataset, "paper-dte", blocks=2, history=6, burst_entity="shop")
    every = np.arange(len(dataset.items))[None]
    together = scores(ranker, dataset, rows[-1:], every)
    np.testing.assert_allclose(
        together[:, 90:], scores(ranker, dataset, rows[-1:], every[:, 90:]), atol=1e-6
    )


@settings(max_examples=15)
@given(st.data())
def test_nothing_at_or_after_an_impression_changes_its_score(ranker, pure, dataset, drawn):
    """Rates and bursts are counted again from the changed log, as training would count them."""
    row = drawn.draw(st.integers(0, len(dataset.table) - 1))
    random = np.random.default_rng(drawn.draw(st.integers(0, 1000)))
    time, table = dataset.events.time[row], dataset.table.with_row_index("row")
    later = table.filter(pl.col("time") >= time, pl.col("row") != row)
    later = later.sample(
        fraction=drawn.draw(st.sampled_from([0, 0.5, 2])), with_replacement=True, seed=0
    )
    later = later.with_columns(
        pl.col("user_id", "label", "item", "context:slot").shuffle(seed=int(random.integers(99))),
        time=pl.Series(
            time + random.integers(3, size=len(later)) * random.integers(DAY, size=len(later)),
            dtype=pl.Int64,
        ),
    )
    own = table[row].with_columns(label=1 - pl.col("label"))
    table = pl.concat([table.filter(pl.col("time") < time), own, later]).sort(
        "user_id", "time", maintain_order=True
    )
    changed = replace(dataset, table=table.drop("row"))
    moments = sorted({*training_moments(dataset), int(time)})
    for model in (ranker, pure):
        found, expected = (
            scores(
                model.with_counts_of(data, moments=moments),
                data,
                np.array([at]),
                np.arange(60)[None],
            )
            for data, at in ((changed, table["row"].index_of(row)), (dataset, row))
        )
        np.testing.assert_array_equal(found, expected)


def test_shifting_the_log_by_whole_weeks_changes_no_pure_score(pure, dataset, rows):
    def shifted(days):
        data = replace(dataset, table=dataset.table.with_columns(pl.col("time") + days * DAY))
        return scores(pure.with_counts_of(data), data, rows)

    for weeks in (1, -520, 2600):
        np.testing.assert_array_equal(shifted(7 * weeks), shifted(0))
    assert not np.array_equal(shifted(1), shifted(0))


def test_the_pure_variant_reads_only_the_ids_and_times_of_clicks(pure, dataset, rows):
    missed = pl.col("label") == 0
    table = dataset.table.with_columns(
        pl.lit("9").alias("context:slot"), item=pl.when(missed).then(0).otherwise("item")
    )
    candidates = dataset.events.item[rows, None]
    found = scores(pure, replace(dataset, table=table), rows, candidates)
    np.testing.assert_array_equal(found, scores(pure, dataset, rows, candidates))


def test_an_added_item_scores_as_one_that_was_listed_without_events(ranker, dataset, vectors, rows):
    new, text = dataset.items[[3, 50]], vectors[[3, 50]]
    added = ranker.with_counts_of(dataset).with_items(new, text, dataset.items)
    longer = replace(dataset, items=pl.concat([dataset.items, new]))
    candidates = np.tile(len(dataset.items) + np.arange(2), (len(rows), 1))
    found = scores(added, dataset, rows, candidates)
    np.testing.assert_allclose(
        found, scores(added.with_counts_of(longer), longer, rows, candidates), atol=1e-5
    )
    blind = ranker.with_counts_of(dataset).with_items(new, None, dataset.items)
    assert not np.allclose(found, scores(blind, dataset, rows, candidates), atol=1e-3)


def test_effects_tell_a_good_item_from_an_eager_audience():
    random = np.random.default_rng(0)
    eagerness, quality = random.normal(0, 1, 500), random.normal(0, 0.5, 100)
    eagerness.sort()
    user = random.integers(500, size=40_000)
    item = (user / 5 + random.normal(0, 15, len(user))).astype(
        int
    ) % 100  # eager users get high ids
    labels = random.logistic(size=len(user)) < eagerness[user] + quality[item] - 2
    effects = Effects([100, 500])
    effects.fit([item, user], labels, sweeps=15)
    raw = np.bincount(item, labels) / np.bincount(item)
    assert (
        np.corrcoef(effects.values[0], quality)[0, 1] > 0.9 > 0.8 > np.corrcoef(raw, quality)[0, 1]
    )
    assert np.sqrt(effects.variances) == pytest.approx([quality.std(), eagerness.std()], rel=0.15)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"encoding": "rope", "width": 24}, "must be even"),
        ({"encoding": "bst", "without": ["burst"]}, "needs encoding: dte"),
        ({"without": ["burst", "recency", "periodicity"]}, "Name macro"),
        ({"features": ["colour"]}, "attributes"),
    ],
)
def test_settings_that_cannot_work_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        RankerSettings(**given)


def test_training_moves_the_time_scales_and_calibrates(ranker, dataset):
    start, learned = _start(dataset.before(dataset.info.validation_start)), time_scales(ranker)
    assert learned.half_life_seconds != pytest.approx(start.half_life_seconds, rel=1e-3)
    assert learned.threshold_seconds != pytest.approx(start.threshold_seconds, rel=1e-3)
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


def test_a_saved_ranker_scores_the_same(ranker, dataset, tmp_path):
    rows = dataset.sample_since(dataset.info.validation_start, 40)
    ranker.save(tmp_path)
    found = scores(Ranker.load(tmp_path), dataset, rows)
    np.testing.assert_array_equal(found, scores(ranker, dataset, rows))
