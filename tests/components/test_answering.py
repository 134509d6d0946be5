import gc
import io
import json
import shutil
import weakref
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from chronorec.components.answering.loading import load_predictor
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import train_ranker
from chronorec.components.roles import ROLES
from chronorec.flows.serving.batch import write_answers
from support import TINY_RANKER, assert_same_answers

from chronorec import ChronoRecError

CANDIDATES = ["d3", "d40", "d77", "d101"]


@pytest.fixture(scope="module")
def predictors(bundles):
    return {kind: load_predictor(folder, version=7) for kind, folder in bundles.items()}


@pytest.fixture(params=["generator", "ranker"])
def ask(request, predictors, dataset):
    """Answers requests with either model, a minute after the log ends unless they say otherwise."""
    usual = {"time": dataset.newest_time / 1e6 + 60}
    if request.param == "ranker":
        usual["candidates"] = CANDIDATES
    return lambda *requests: predictors[request.param].answer(usual | one for one in requests)


@pytest.fixture(scope="module")
def history(dataset):
    """All the events of user u1, as a request holds them."""
    ids = dataset.items["item_id"]
    rows = dataset.table.filter(pl.col("user_id") == "u1").iter_rows(named=True)
    return [
        {"item_id": ids[row["item"]], "time": row["time"] / 1e6, "label": row["label"]}
        | {"context": {"slot": row["context:slot"]}}
        for row in rows
    ]


def ids(answer):
    return [item["item_id"] for item in answer["items"]]


def test_the_shape_of_an_answer(ask):
    (answer,) = ask({"id": "x", "user_id": "u1", "k": 3})
    scores = [item["score"] for item in answer["items"]]
    assert answer.keys() == {"id", "items", "model_version"}
    assert (answer["id"], answer["model_version"], len(set(ids(answer)))) == ("x", 7, 3)
    assert 1 >= scores[0] >= scores[1] >= scores[2] > 0


@pytest.mark.parametrize("kind", ["generator", "ranker"])
def test_answers_and_models_are_freed_without_the_garbage_collector(bundles, kind):
    """Commands seldom run it, so a cycle would keep each batch's arrays."""
    predictor, requests = (
        load_predictor(bundles[kind]),
        [{"user_id": "u1", "candidates": CANDIDATES}],
    )
    predictor.answer(requests)
    gc.collect()
    predictor.answer(requests)
    network = weakref.ref(predictor.model.network)
    del predictor
    assert network() is None
    assert gc.collect() == 0


def test_a_stored_history_is_the_same_as_a_given_one(ask, history):
    assert_same_answers(ask({"user_id": "u1"}), ask({"history": history}))
    assert ask({"user_id": "u1"}) != ask({"user_id": "u2"})


def test_a_past_event_without_context_takes_that_of_the_stored_one(predictors, history):
    def rank(**request):
        return predictors["ranker"].answer(
            [request | {"candidates": CANDIDATES, "time": 1770033600}]
        )

    bare = [event | {"context": None} for event in history]
    swapped = [event | {"context": {"slot": 2}} for event in history]
    assert_same_answers(rank(user_id="u1", history=bare), rank(history=history))
    assert_same_answers(rank(user_id="u2", history=bare), rank(history=bare))
    assert_same_answers(rank(user_id="u1", history=swapped), rank(history=swapped))
    assert rank(history=bare) != rank(history=history) != rank(history=swapped)


def test_rerank_orders_the_generators_shortlist_by_the_ranker(bundles, predictors):
    ranker = load_predictor(bundles["ranker"], version=3)
    both = load_predictor(bundles["generator"], version=7, reranker=lambda: ranker)
    request = {"user_id": "u1", "time": 1770033600, "context": {"slot": 2}, "basket": ["d9"]}
    filters = [{"exclude_seen": True}, {"where": {"cuisine": "sushi"}}, {"where": {"shop": "none"}}]
    plain, *reranked = both.answer(
        [request, *(request | one | {"rerank": True} for one in filters)]
    )
    assert_same_answers([plain], predictors["generator"].answer([request]))
    for answer, chosen in zip(reranked[:2], filters, strict=False):
        shortlist = ids(both.answer([request | chosen | {"k": 50}])[0])
        (expected,) = ranker.answer([request | {"candidates": shortlist, "k": 10}])
        assert_same_answers([answer], [expected | {"model_version": 7, "ranker_version": 3}])
        assert ids(answer) != shortlist[:10]
    assert reranked[2]["items"] == []
    with pytest.raises(ChronoRecError, match="Request 1: rerank needs"):
        predictors["generator"].answer([{"rerank": True}])


def test_a_ranker_without_labels_only_adjusts_the_generators_shares(bundles, dataset, tmp_path):
    clicks = replace(
        dataset,
        table=dataset.table.filter(pl.col("label") == 1),
        info=dataset.info.model_copy(update={"labelled": False}),
    )
    trained = train_ranker(clicks, RankerSettings(**TINY_RANKER), seed=0)[0]
    ROLES["ranker"].store(trained, tmp_path, clicks)
    ranker = load_predictor(tmp_path)
    both = load_predictor(bundles["generator"], reranker=lambda: ranker)
    request = {"user_id": "u1", "time": 1770033600}
    shortlist, reranked, nothing = both.answer(
        request | more
        for more in ({"k": 50}, {"rerank": True}, {"rerank": True, "where": {"shop": "none"}})
    )
    (ranked,) = ranker.answer([request | {"candidates": ids(shortlist)}])
    shares, chances = (
        np.array([item["score"] for item in sorted(one["items"], key=lambda i: i["item_id"])])
        for one in (shortlist, ranked)
    )
    expected = shares * (chances / (1 - chances)) ** 0.2
    best = np.argsort(-expected)[:10]
    assert ids(reranked) == np.sort(ids(shortlist))[best].tolist() != ids(ranked)[:10]
    scores = [item["score"] for item in reranked["items"]]
    np.testing.assert_allclose(scores, expected[best] / expected.sum(), atol=1e-5)
    assert nothing["items"] == []


def test_an_explanation_holds_what_the_ranker_read(predictors, history):
    ranker = predictors["ranker"]
    found = ranker.explain({"user_id": "u1", "time": 1770033600})
    assert [(e.item_id, e.label) for e in found.events] == [
        (event["item_id"], event["label"]) for event in history[-20:]
    ]
    assert list(found.mixture) == ["recency", "hour", "weekday", "burst"]
    assert sum(found.mixture.values()) == pytest.approx(1)
    assert found.mixture != ranker.explain({"user_id": "u2"}).mixture
    np.testing.assert_allclose(np.tril(found.attention).sum(1), 1, atol=1e-3)
    np.testing.assert_allclose(np.mean(found.newest_by_head, 0), found.attention[-1], atol=1e-4)
    decay = ranker.model.network.backbone.encoding.macro.log_decay.exp().item()
    assert np.exp(-decay * found.scales.half_life_seconds) == pytest.approx(0.5)
    assert found.scales.half_life == f"{round(found.scales.half_life_seconds / 86_400, 1):g} days"
    nobody = ranker.explain({"user_id": "nobody"})
    assert (nobody.mixture, nobody.events, nobody.attention) == (None, [], [])


def test_events_after_the_request_are_ignored(ask, history):
    time = history[len(history) // 2]["time"] + 1
    past = [event for event in history if event["time"] < time]
    expected = ask({"history": past, "time": time})
    assert_same_answers(ask({"history": history, "time": time}), expected)
    assert_same_answers(ask({"user_id": "u1", "time": time}), expected)


def test_a_history_may_come_in_any_order(ask, history):
    distinct = list({event["time"]: event for event in history}.values())
    assert_same_answers(ask({"history": distinct[::-1]}), ask({"history": distinct}))


def test_no_request_changes_anothers_answer(ask, history):
    requests = [{"user_id": f"u{n}", "k": (1, 10, 100)[n % 3]} for n in range(30)]
    requests += [{"user_id": "nobody"}, {"history": history[:3], "candidates": CANDIDATES[:3]}]
    requests += [
        {"user_id": "u4", "candidates": ["d1", "unheard of"]},
        {"candidates": ["d1", "d2"]},
    ]
    assert_same_answers(ask(*requests), [ask(request)[0] for request in requests])


def test_times_may_be_unix_or_iso(ask):
    spellings = (1770033600, "1770033600", "2026-02-02T12:00:00", "2026-02-02T20:00:00+08:00")
    first, *others = ask(*({"user_id": "u1", "time": time} for time in spellings))
    assert_same_answers(others, [first] * 3)


def test_an_unknown_user_gets_the_trend_and_is_told(predictors, dataset):
    unclicked = [{"item_id": "d1", "time": 1770033600, "label": 0}]
    foreign = [{"item_id": "elsewhere", "time": 1770033600}]
    requests = [{}, {"user_id": 404}, {"user_id": "u1", "history": []}]
    requests += [{"history": events, "time": 1770033700} for events in (unclicked, foreign)]
    trend = predictors["generator"].model.counts.trend
    expected = dataset.items["item_id"][trend.topk(10).indices.tolist()].to_list()
    for answer in predictors["generator"].answer(requests):
        assert (answer["fallback"], ids(answer)) == ("trending", expected)


@pytest.mark.parametrize("user", ["u1", "nobody"])
@pytest.mark.parametrize("k", [1, 60, 1000])
def test_k_distinct_items_come_back_whenever_they_exist(predictors, dataset, user, k):
    (answer,) = predictors["generator"].answer([{"user_id": user, "k": k}])
    assert len(ids(answer)) == len(set(ids(answer))) == min(k, len(dataset.items))


@pytest.mark.parametrize("user", ["u1", "nobody"])
def test_candidates_are_the_only_items_and_unknown_ones_are_named(predictors, user):
    request = {"user_id": user, "candidates": ["d9", "new", "d9", "d50"]}
    (recommended,), (ranked,) = (predictors[kind].answer([request]) for kind in predictors)
    assert sorted(ids(recommended)) == ["d50", "d9"]
    assert sorted(ids(ranked)) == ["d50", "d9", "new"]
    assert recommended["unknown_items"] == ranked["unknown_items"] == ["new"]


def test_only_named_context_counts(predictors):
    contexts = ({"slot": 1}, {"slot": "1", "play_time": 99}, {"slot": 1.0}, {"slot": 2})
    requests = [{"user_id": "u1", "candidates": ["d3"], "context": one} for one in contexts]
    first, *same, second = predictors["ranker"].answer(requests)
    assert_same_answers(same, [first] * 2)
    assert first["items"][0]["score"] > second["items"][0]["score"]


def test_the_ranker_does_not_see_labels_of_its_own_timestamp(predictors):
    page = [[{"item_id": "d1", "time": 1770033600, "label": label}] for label in (0, 1)]
    for time, same in ((1770033600, True), (1770033601, False)):
        requests = [{"history": events, "time": time, "candidates": ["d2"]} for events in page]
        unclicked, clicked = (predictors["ranker"].answer([one]) for one in requests)
        assert (unclicked == clicked) is same


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"k": 0}, "k: Input should be greater"),
        ({"k": 1001}, "k: Input should be less than or equal to 1000"),
        ({"usr_id": "u1"}, "usr_id: unknown key"),
        ({"user_id": 1.5}, "an id is a string or an integer"),
        ({"time": 1770033600000}, "milliseconds"),
        ({"time": "tomorrow"}, "neither Unix seconds nor ISO 8601"),
        ({"time": float("nan")}, "not in Unix seconds"),
        ({"history": [{"item_id": "d1"}]}, "history.0.time: Field required"),
        ({"history": [{"item_id": "d1", "time": 1, "label": 5}]}, "history.0.label"),
        ({"candidates": ["d1"] * 10_001}, "at most 10000"),
    ],
)
def test_a_bad_request_is_named(ask, request_, message):
    with pytest.raises(ChronoRecError, match=f"Request 2: .*{message}"):
        ask({}, request_)


def test_a_file_is_answered_in_order_across_chunks(predictors, history, monkeypatch):
    monkeypatch.setattr("chronorec.flows.serving.batch._ENTRIES_A_CHUNK", 4)
    predictor, out = predictors["generator"], io.StringIO()
    fields = [{"id": n, "history": history[:n], "time": 1770033600} for n in range(6)]
    assert write_answers(predictor, [predictor.parse(one, "") for one in fields], out) == 6
    assert_same_answers(
        list(map(json.loads, out.getvalue().splitlines())), predictor.answer(fields)
    )


def test_rank_needs_candidates(predictors):
    with pytest.raises(ChronoRecError, match="candidates is missing"):
        predictors["ranker"].answer([{"user_id": "u1"}])


def test_a_newer_format_is_refused(bundles, tmp_path):
    folder = shutil.copytree(bundles["ranker"], tmp_path / "copy")
    manifest = json.loads((folder / "bundle.json").read_text())
    (folder / "bundle.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(ChronoRecError, match="Upgrade ChronoRec"):
        load_predictor(folder)
