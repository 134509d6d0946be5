from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from chronorec.components.data.histories import Events
from chronorec.components.data.times import DAY, HOUR
from chronorec.components.data.trend import decayed_counts, fit_half_life
from chronorec.components.generator.retrieval.item_subset import ItemSubset
from chronorec.components.generator.signals.blend import Blend
from chronorec.components.generator.signals.counts import ItemCounts
from chronorec.components.generator.signals.definitions import SIGNALS
from chronorec.components.generator.signals.history_features import HistoryFeatures
from chronorec.components.generator.training.fitting import refresh_generator
from chronorec.components.generator.training.objective import NextItemObjective, next_item_windows
from chronorec.components.generator.training.popularity_offsets import PopularityOffsets
from chronorec.components.generator.training.targets import Targets
from support import make_queries


@pytest.fixture(scope="module")
def targets(dataset):
    return Targets.since(dataset, dataset.info.test_start, most=10_000)


@pytest.mark.parametrize("history", [2, 5, 8, 1000])
def test_every_click_but_a_users_first_is_a_target_once(dataset, history):
    windows, n_targets = next_item_windows(dataset, history)
    found = Counter(
        end - back
        for end, count in zip(windows.end, n_targets, strict=True)
        for back in range(count)
    )
    users = dataset.user[dataset.events.label == 1]
    assert found == Counter(np.flatnonzero(users[1:] == users[:-1]) + 1)
    assert (n_targets <= np.minimum(windows.lengths, history)).all()


def test_the_candidates_hold_most_of_what_scoring_every_item_finds(generator, targets):
    searched, exhaustive = (
        generator.recommend(targets.queries, k)[0][:, :10] for k in (10, generator.n_items)
    )
    assert (searched[:, :, None] == exhaustive[:, None]).any(axis=2).mean() > 0.9


def test_the_time_of_the_request_changes_the_answer(generator, dataset, targets):
    is_breakfast = dataset.items["attribute:cuisine"].is_in(["bakery", "coffee"]).to_numpy()
    events, real = targets.queries.latest(8)
    rows = np.stack([events.item, events.time, events.label], axis=2)
    histories = [row[keep] for row, keep in zip(rows, real, strict=True)]
    midnight = (dataset.newest_time // DAY + 1) * DAY
    at_8, at_19 = (
        generator.recommend(make_queries(histories, [midnight + hour * HOUR] * len(rows)), 10)[0]
        for hour in (8, 19)
    )
    assert is_breakfast[at_8].mean() > 1.5 * is_breakfast[at_19].mean()


def test_trend_is_anchored_at_the_newest_event_and_follows_the_pace_of_change():
    def clicks(item, time):
        return Events(np.array(item), np.array(time), np.array(time) // HOUR, np.ones(len(item)))

    assert decayed_counts(clicks([0, 1, 1], [0, DAY, 2 * DAY]), 3, DAY).tolist() == [0.25, 1.5, 0]
    time = np.arange(5000) * HOUR
    steady = np.random.default_rng(0).integers(50, size=5000)
    fashions = np.where(time > 4300 * HOUR, steady % 5, steady)
    assert fit_half_life(clicks(fashions, time), 50) * 8 <= fit_half_life(clicks(steady, time), 50)


def test_a_refresh_learns_the_newest_events_and_leaves_the_original(generator, dataset, targets):
    before = {name: weight.clone() for name, weight in generator.network.state_dict().items()}
    fresh, _ = refresh_generator(generator, dataset, seed=0)

    def likelihood(model):
        logits = model.scorer.by_items(targets.queries)[0]
        return logits[range(len(targets.item)), targets.item].mean()

    assert likelihood(fresh) > likelihood(generator)
    assert torch.equal(fresh.network.ids.codes(), generator.network.ids.codes())
    torch.testing.assert_close(generator.network.state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize("name", ["trend", "code_head"])
def test_the_blend_learns_a_signal_and_never_rewards_being_unknown(name):
    random = torch.Generator().manual_seed(0)
    signals = torch.randn(2000, 10, len(SIGNALS), generator=random)
    seen, known = list(SIGNALS).index("seen"), list(SIGNALS).index(name)
    target = (signals[..., seen] - signals[..., known]).argmax(1)
    situation, blend = torch.rand(2000, 3, generator=random), Blend()
    valid = torch.ones(2000, 10, dtype=torch.bool)
    blend.fit(signals, valid, situation, target, torch.ones(2000))
    signals.requires_grad_()
    (slopes,) = torch.autograd.grad(blend(signals, valid, situation)[:, 0].sum(), signals)
    assert slopes[:, 0, seen].mean() > 0.7
    assert slopes[:, 0, known].min() >= 0


def test_co_occurrence_matches_a_loop_over_pairs(train):
    clicked = train.events.label == 1
    user, clicks = train.user[clicked], train.events[clicked]
    item, days = clicks.item, clicks.time / DAY
    expected = np.zeros((len(train.items),) * 2)
    for a in range(len(item)):
        for b in range(a + 1, min(a + 21, len(item))):
            if user[a] == user[b] and item[a] != item[b]:
                expected[item[a], item[b]] += (b - a) ** -0.25 / (1 + days[b] - days[a]) ** 0.5
    popularity = np.bincount(item, minlength=len(expected)) + 0.3
    expected = (expected + expected.T) / np.sqrt(np.outer(popularity, popularity))
    found = ItemCounts.of(train).with_unseen(3).neighbours.of(torch.arange(len(expected) + 3))
    assert not found[1][:, -3:].any()
    neighbours, closeness = (part[0, :-3].numpy() for part in found)
    np.testing.assert_allclose(closeness, -np.sort(-expected)[:, :64], atol=1e-5)
    named = np.take_along_axis(expected, neighbours, axis=1)
    np.testing.assert_allclose(named * (closeness > 0), closeness, atol=1e-5)


def test_term_similarity_equals_a_dense_cosine(generator, content, targets):
    dense = np.zeros((generator.n_items, content.terms.max() + 1))
    np.put_along_axis(dense, content.terms, content.term_weights, axis=1)
    memory = HistoryFeatures(targets.queries, generator.network, generator.counts)
    items, weights = memory.recent
    profile = (dense[items] * weights.numpy()[..., None]).sum(axis=1)
    expected = profile @ dense.T / np.linalg.norm(profile, axis=1, keepdims=True)
    np.testing.assert_allclose(memory.term_similarity(), expected, atol=1e-5)


@pytest.mark.parametrize("shuffled", [True, False])
def test_each_epoch_reorders_only_the_ties_whose_order_means_nothing(generator, train, shuffled):
    data = replace(train, info=train.info.model_copy(update={"shuffled_ties": shuffled}))
    objective = NextItemObjective(generator.network, data)
    before, user = objective.windows.events, data.user[data.events.label == 1]
    objective.batches(np.random.default_rng(0))
    after = objective.windows.events
    assert np.array_equal(before.item, after.item) is not shuffled
    assert np.array_equal(before.time, after.time)
    assert len({frozenset(zip(user, e.time, e.item, strict=True)) for e in (before, after)}) == 1


def test_an_event_never_counts_towards_its_own_items_popularity():
    item, newness = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 0.05, 0.05, 0.9])
    popularity, shift = PopularityOffsets(item, newness, n_items=2), torch.tensor([3.0, -1.0])
    counts = (
        (
            popularity.offsets(np.array([0, 4]), ItemSubset(2), torch.tensor([0, 1]), 0.5, shift)
            - shift
        )
        * 2
    ).expm1()
    torch.testing.assert_close(counts, torch.tensor([[1.5, 0.5], [0, 0]]))
