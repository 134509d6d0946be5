import math
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from chronorec.components.arrays import ranks_of
from chronorec.components.codebook.settings import EmbedSettings
from chronorec.components.content.items import describe_items
from chronorec.components.data.times import DAY, HOUR
from chronorec.components.evaluation.bootstrap import UserScores, estimate
from chronorec.components.evaluation.calibration import (
    calibration_error,
    predicted_over_observed,
    reliability,
)
from chronorec.components.evaluation.clicks import evaluate_ranker
from chronorec.components.evaluation.metrics import auc, gauc, log_loss, ndcg
from chronorec.components.evaluation.next_item import BASELINES, evaluate_generator
from chronorec.components.evaluation.report import USER_GROUPS
from chronorec.components.evaluation.settings import EvaluationSettings
from chronorec.components.evaluation.user_groups import user_groups
from chronorec.components.generator.counted_lists import counted_lists
from chronorec.components.generator.retrieval.top import top_k
from chronorec.components.generator.training.targets import Targets
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import train_ranker
from support import SIMULATION, TINY_RANKER, make_dataset, make_generator

from chronorec import simulate


def pairwise_auc(labels, scores):
    pairs = scores[labels == 1][:, None] - scores[labels == 0]
    return ((pairs > 0) + (pairs == 0) / 2).mean()


def test_ranking_metrics_by_hand():
    ranks = ranks_of(np.array([5, 7, 9]), np.array([[5, 6, 7], [5, 6, 7], [5, 6, -1]]))
    assert ranks.tolist() == [1, 3, math.inf]
    assert ndcg(ranks, 3).tolist() == [1, 0.5, 0]
    assert ndcg(ranks, 2).tolist() == [1, 0, 0]
    losses = log_loss(np.array([1, 0]), np.array([0.5, 0.75]))
    assert losses.tolist() == pytest.approx([math.log(2), math.log(4)])


def test_auc_and_gauc_equal_counting_pairs():
    random = np.random.default_rng(0)
    user = np.unique(random.integers(60, size=200), return_inverse=True)[1]
    labels, scores = random.integers(2, size=200), random.integers(8, size=200) / 8
    assert auc(user, labels, scores).mean == pytest.approx(pairwise_auc(labels, scores))
    mixed = [user == one for one in set(user) if len(set(labels[user == one])) == 2]
    each = [pairwise_auc(labels[rows], scores[rows]) for rows in mixed]
    expected = np.average(each, weights=[rows.sum() for rows in mixed])
    assert gauc(user, labels, scores).mean == pytest.approx(expected)


def test_intervals_cover_the_truth_when_a_users_rows_go_together():
    random, covered = np.random.default_rng(0), 0
    for _ in range(100):
        user = np.arange(80).repeat(10)
        values = random.normal(size=80)[user] + random.normal(0, 0.1, size=800)
        (found,) = estimate([UserScores.of(user, values, np.ones(800))])
        covered += found.low < 0 < found.high
    assert 88 <= covered <= 99


def test_the_interval_of_auc_is_as_wide_as_a_plain_bootstrap_of_users():
    random, user = np.random.default_rng(0), np.arange(150).repeat(8)
    labels = (random.random(len(user)) < 0.75).astype(int)
    scores = labels + random.normal(size=150)[user] + random.normal(size=len(user))
    resamples = (random.integers(150, size=(400, 150, 1)) * 8 + np.arange(8)).reshape(400, -1)
    plain = np.quantile([pairwise_auc(labels[r], scores[r]) for r in resamples], [0.025, 0.975])
    (found,) = estimate([auc(user, labels, scores)])
    assert found.high - found.low == pytest.approx(plain[1] - plain[0], rel=0.15)


def test_calibration_by_hand():
    chances, user = np.repeat([0.2, 0.6], 100), np.arange(200)
    labels = np.concatenate([np.arange(100) < 30, np.arange(100) < 40]).astype(int)
    bins = [(one.predicted, one.observed, one.rows) for one in reliability(labels, chances)]
    np.testing.assert_allclose(bins, [(0.2, 0.3, 100), (0.6, 0.4, 100)])
    assert predicted_over_observed(user, labels, chances).mean == pytest.approx(80 / 70)
    found = calibration_error(user, labels, chances)
    assert 0 < found.low < found.value == pytest.approx(0.15)


def test_true_chances_are_not_called_miscalibrated():
    random = np.random.default_rng(0)
    chances, user = random.random((20, 1000)), np.arange(250).repeat(4)
    lows = [calibration_error(user, random.binomial(1, p), p).low for p in chances]
    assert np.count_nonzero(lows) <= 3


def test_users_are_grouped_by_density_rhythm_and_length(dataset):
    hours = {
        "a habit": [12, 180, 348],  # noon on the same weekday
        "b lunch": [12, 84, 252, 276, 300],
        "c one session": [3, 3, 3, 3, 3, 4, 4],
        "d erratic": [1, 253],
        "e erratic": [9, 93, 255, 267],
        "f once": [5],
    }
    rows = [(user, 0, hour * HOUR, 1) for user, times in hours.items() for hour in times]
    table = pl.DataFrame(rows, ["user_id", "item", "time", "label"], orient="row")
    groups = user_groups(replace(dataset, table=table), np.arange(6))
    found = {name: "".join(np.array(list("abcdef"))[chosen]) for name, chosen in groups.items()}
    assert found == {
        "dense": "bc",
        "mid-density": "ae",
        "sparse": "df",
        "both rhythms": "a",
        "one rhythm": "be",
        "no rhythm": "cdf",
        "short": "df",
        "mid-length": "ae",
        "long": "bc",
    }


def test_baselines_equal_their_definitions(generator, dataset, vectors):
    queries = Targets.since(dataset, dataset.info.test_start, most=30).queries
    counts, showing = generator.counts, [(name, False) for name in BASELINES]
    found = counted_lists(queries, generator, 5, [*showing, ("trend", True)], BASELINES)
    lists, unseen = {name: found[name, hide] for name, hide in showing}, found["trend", True]
    for row in range(len(queries)):
        past = queries.events[np.arange(queries.start[row], queries.end[row])]
        profile = (1 / np.sqrt(1 + (queries.time[row] - past.time) / DAY)) @ vectors[past.item]
        text = 12 * vectors @ profile / np.linalg.norm(profile) + np.log(counts.trend.numpy() + 0.3)
        assert lists["nearest-text"][row].tolist() == np.argsort(-text)[:5].tolist()
        visits = Counter(past.item)
        assert visits[lists["favourites"][row, 0]] == max(visits.values())
        assert counts.popularity[lists["popularity"][row, 0]] == counts.popularity.max()
        by_trend = [
            item for item in counts.trend.argsort(descending=True).tolist() if item not in visits
        ]
        assert unseen[row].tolist() == by_trend[:5]


def test_the_generator_beats_the_baselines_on_the_simulated_log(generator, dataset):
    report, scores = evaluate_generator(generator, dataset, EvaluationSettings())
    primary = {name: row[report.primary].value for name, row in report.test.items()}
    assert set(primary) == {"model", "popularity", "trend", "favourites", "nearest-text"}
    assert primary["model"] == max(primary.values()) == scores.mean
    halves = [report.test["model"][f"ndcg@10 {part}"].value for part in ("zero-gap", "later")]
    assert report.targets["zero-gap"] + report.targets["later"] == report.targets["all"]
    balanced = min(report.targets["zero-gap"], report.targets["later"]) >= 50
    plain = report.test["model"]["ndcg@10"].value
    assert primary["model"] == pytest.approx(np.mean(halves) if balanced else plain)


def test_the_ranker_beats_the_baselines_on_the_simulated_log(ranker, dataset):
    report, _ = evaluate_ranker(ranker, dataset, EvaluationSettings())
    losses = {name: row["log loss"].value for name, row in report.test.items()}
    assert losses["model"] < min(losses["item click rate"], losses["base rate"])
    assert report.test["model"]["gauc frozen"] != report.test["model"]["gauc running"]
    assert report.notes == []
    for groups in USER_GROUPS.values():
        sizes = [report.targets[group] for group in groups]
        parts = [report.test["model"][f"log loss {group}"].value for group in groups]
        assert np.average(parts, weights=sizes) == pytest.approx(losses["model"])
    assert sum(one.rows for one in report.reliability) == report.targets["all"]
    np.testing.assert_allclose(np.sum(report.time_use.attention, 1), 1, atol=0.01)


def test_a_log_of_three_columns_whose_items_keep_arriving(tmp_path):
    events = simulate(SIMULATION)[0].filter(pl.col("clicked") == 1).with_row_index()
    renamed = pl.when(pl.col("index") % 9 == 0).then(pl.format("new{}", pl.col("index") // 100))
    data = make_dataset(tmp_path, events.with_columns(item_id=renamed.otherwise("item_id")))
    train = data.before(data.info.validation_start)
    generator = make_generator(data, describe_items(train, EmbedSettings(), tmp_path)[0])
    ranker = train_ranker(data, RankerSettings(**TINY_RANKER), seed=0)[0]
    next_item, _ = evaluate_generator(generator, data, EvaluationSettings())
    clicks, _ = evaluate_ranker(ranker, data, EvaluationSettings())
    assert next_item.targets["cold"] > 0
    assert next_item.test["model"]["hr@10"].value > next_item.test["popularity"]["hr@10"].value
    assert clicks.test["model"]["log loss"].value < clicks.test["base rate"]["log loss"].value
    assert "sampled negatives" in clicks.notes[0]


@pytest.mark.parametrize(("n", "k"), [(5, 5), (640, 10), (4096, 4), (20_011, 10)])
def test_top_k_finds_what_torchs_does(n, k):
    scores = torch.randn(6, n, generator=torch.Generator().manual_seed(0))
    scores[1], scores[2], scores[3, k // 2 :] = scores[1].sort()[0], scores[2].round(), -torch.inf
    columns = top_k(scores, k)
    assert torch.equal(scores.gather(1, columns), scores.topk(k).values)
    assert all(len(set(row)) == k for row in columns.tolist())
