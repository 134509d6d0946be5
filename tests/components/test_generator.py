from collections import Counter

import numpy as np
import pytest
import torch
from chronorec.components.data.histories import Events
from chronorec.components.data.times import DAY, HOUR
from chronorec.components.data.trend import decayed_counts, fit_half_life
from chronorec.components.generator.blend import SIGNALS, Blend
from chronorec.components.generator.counts import ItemCounts
from chronorec.components.generator.model import Generator
from chronorec.components.generator.network import tokenize
from chronorec.components.generator.objective import next_item_windows
from chronorec.components.generator.targets import Targets
from chronorec.components.generator.training import refresh_generator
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


@torch.no_grad()
def test_one_pass_over_a_window_equals_a_pass_for_each_prefix(generator, dataset):
    """So training on every position sees what serving sees, and nothing of the future."""
    start = dataset.info.test_start
    history = [(item, start + item**2 * HOUR, 1) for item in range(1, 9)]
    times = [event[1] for event in history[1:]] + [start + 9 * DAY]
    network, search = generator.network, generator.search
    tokens = tokenize(make_queries([history], times[-1:]), network.codebook.time, 8)
    at_once = network.states(tokens, search.items[tokens.item])[0]
    alone = [search.state(make_queries([history[: n + 1]], [times[n]])) for n in range(8)]
    padded = search.state(make_queries([history[: n + 1] for n in range(8)], times))
    torch.testing.assert_close(torch.cat(alone), at_once, atol=1e-5, rtol=0)
    torch.testing.assert_close(padded, at_once, atol=1e-5, rtol=0)


def test_the_search_finds_what_scoring_every_item_finds(generator, targets):
    everything = np.tile(np.arange(generator.n_items), (len(targets.item), 1))
    searched, exhaustive = (
        generator.recommend(targets.queries, 10, given)[0] for given in (None, everything)
    )
    assert (searched[:, :, None] == exhaustive[:, None]).any(axis=2).mean() > 0.97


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


def test_the_blend_learns_a_signal_and_never_rewards_being_unknown():
    random = torch.Generator().manual_seed(0)
    signals = torch.randn(2000, 10, len(SIGNALS), generator=random)
    seen, trend = list(SIGNALS).index("seen"), list(SIGNALS).index("trend")
    target = (signals[..., seen] - signals[..., trend]).argmax(1)
    situation, blend = torch.rand(2000, 3, generator=random), Blend()
    blend.fit(signals, torch.ones(2000, 10, dtype=torch.bool), situation, target, torch.ones(2000))
    weights = blend.weights(situation)
    assert weights[:, seen].min() > 0.8
    assert weights[:, trend].min() >= 0


def test_co_occurrence_matches_a_loop_over_pairs(train):
    clicked = train.events.label == 1
    user, item = train.user[clicked], train.events.item[clicked]
    expected = np.zeros((len(train.items),) * 2)
    for first in range(len(item)):
        for second in range(first + 1, min(first + 11, len(item))):
            if user[first] == user[second] and item[first] != item[second]:
                expected[item[first], item[second]] += (second - first) ** -0.5
    popularity = np.bincount(item, minlength=len(expected)).clip(min=1)
    expected = (expected + expected.T) / np.sqrt(np.outer(popularity, popularity))
    counts = ItemCounts.of(train)
    np.testing.assert_allclose(counts.closeness, -np.sort(-expected)[:, :50], atol=1e-5)
    named = np.take_along_axis(expected, counts.neighbours.numpy(), axis=1)
    np.testing.assert_allclose(named * (counts.closeness.numpy() > 0), counts.closeness, atol=1e-5)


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
        logits = model.network.item_logits(model.search.state(targets.queries), model.search.items)
        return logits.log_softmax(1)[range(len(targets.item)), targets.item].mean()

    assert likelihood(fresh) > likelihood(generator)
    assert torch.equal(fresh.network.codes, generator.network.codes)
    torch.testing.assert_close(generator.network.state_dict(), before, atol=0, rtol=0)


def test_a_saved_generator_answers_the_same(generator, targets, tmp_path):
    generator.save(tmp_path)
    found, expected = (
        m.recommend(targets.queries, 10) for m in (Generator.load(tmp_path), generator)
    )
    np.testing.assert_array_equal(found, expected)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}
