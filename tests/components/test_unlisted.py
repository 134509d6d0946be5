"""Items that have events but are not in the catalogue, on a simulated shop."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from chronorec.components.answering.bundle import write_bundle
from chronorec.components.answering.extending import extend_bundle
from chronorec.components.answering.loading import load_predictor
from chronorec.components.codebook.settings import EmbedSettings
from chronorec.components.content.items import describe_items
from chronorec.components.data import size
from chronorec.components.data.catalog import recommendable
from chronorec.components.evaluation.next_item import BASELINES, evaluate_generator
from chronorec.components.evaluation.settings import EvaluationSettings
from chronorec.components.generator.counted_lists import counted_lists
from chronorec.components.generator.retrieval.scoring import Scorer
from chronorec.components.generator.training.targets import Targets
from chronorec.components.roles import ROLES
from support import SIMULATION, make_dataset, make_generator

import chronorec
from chronorec import ChronoRecError

EVENTS, MENU = chronorec.simulate(SIMULATION)
CLICKS = EVENTS.filter(clicked=1)["item_id"].value_counts().sort("count", "item_id")
GONE = CLICKS["item_id"].tail(3).to_list()
LISTED = MENU.filter(~pl.col("item_id").is_in(GONE))
NOW = EVENTS["timestamp"].max() + 60


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    return make_dataset(folder, EVENTS, LISTED, label_col="clicked", attribute_cols=["cuisine"])


@pytest.fixture(scope="module")
def store(data, tmp_path_factory):
    train = data.before(data.info.validation_start)
    content, describer, _ = describe_items(train, EmbedSettings(), tmp_path_factory.mktemp("text"))

    def stored(**settings):
        folder = tmp_path_factory.mktemp("bundle")
        model = make_generator(data, content, max_epochs=1, **settings).with_counts_of(data)
        ROLES["generator"].store(model, folder, data)
        describer.save(folder)
        return folder

    return stored


@pytest.fixture(scope="module")
def bundle(store):
    return store()


def ask(predictor, **fields):
    return [one["item_id"] for one in predictor.answer([{"time": NOW} | fields])[0]["items"]]


@pytest.mark.parametrize(
    ("output", "indexed"),
    [("blend", False), ("blend", True), ("items", False), ("items", True), ("codes", False)],
)
def test_no_answer_holds_an_unlisted_item(store, bundles, output, indexed, monkeypatch):
    if indexed:
        monkeypatch.setattr(size, "LARGE_CATALOGUE", 10)
    ranker = load_predictor(bundles["ranker"])
    predictor = load_predictor(store(output=output), reranker=lambda: ranker)
    assert bool(predictor.model.index) == indexed
    history = [{"item_id": item, "time": NOW - 9} for item in GONE]
    for who in ({}, {"user_id": "u1"}, {"history": history}):
        assert set(ask(predictor, **who, k=1000)) == set(LISTED["item_id"])
        assert ask(predictor, **who, candidates=[*GONE, "d0"]) == ["d0"]
        for more in ({}, {"rerank": True}, {"exclude": ["d0"]}):
            assert len(set(ask(predictor, **who, **more)) - set(GONE)) == 10
    assert "fallback" not in predictor.answer([{"time": NOW, "history": history}])[0]


def test_the_ranker_scores_unlisted_candidates(ranker, dataset, tmp_path):
    ranker.save(tmp_path)
    items = dataset.items.with_columns(recommendable=~pl.col("item_id").is_in(GONE))
    write_bundle(tmp_path, "ranker", replace(dataset, items=items), impressions=True)
    assert set(ask(load_predictor(tmp_path), candidates=GONE)) == set(GONE)


def test_the_blend_is_fitted_on_what_can_be_served(store, data, monkeypatch):
    offered, candidates = set(), Scorer.candidates

    def watched(*arguments):
        found = candidates(*arguments)
        offered.update(data.items["item_id"][found.item[found.valid].numpy()])
        return found

    monkeypatch.setattr(Scorer, "candidates", watched)
    store()
    assert offered
    assert not offered & set(GONE)


def test_evaluation_has_no_unlisted_target_and_no_baseline_lists_one(bundle, data):
    model, allowed = load_predictor(bundle).model, recommendable(data.items)
    targets = Targets.since(data, data.info.test_start, 1000)
    assert allowed[targets.item].all()
    assert not allowed[targets.queries.events.item].all()
    ways = [(name, hides) for name in BASELINES for hides in (True, False)]
    assert allowed[
        np.stack([*counted_lists(targets.queries, model, 10, ways, BASELINES).values()])
    ].all()
    limited, as_loaded = (
        evaluate_generator(one, data, EvaluationSettings())[0]
        for one in (model, replace(model, recommendable=None))
    )
    assert limited == as_loaded
    assert "outside the catalogue" in limited.notes[0]


@pytest.mark.parametrize("new", [[], ["new"]])
def test_adding_an_item_known_from_events_makes_it_recommendable(bundle, tmp_path, new):
    added = pl.DataFrame({"item_id": [*new, GONE[0]]}).with_columns(
        text=pl.lit(None, pl.String), **{"attribute:cuisine": pl.lit("fusion")}
    )
    assert extend_bundle(bundle, tmp_path / "more", added, tmp_path) == len(added)
    assert extend_bundle(tmp_path / "more", tmp_path / "again", added, tmp_path) == 0
    predictor = load_predictor(tmp_path / "more")
    assert set(ask(predictor, k=1000)) == {*LISTED["item_id"], *added["item_id"]}
    assert set(ask(predictor, where={"cuisine": "fusion"})) == set(added["item_id"])
    assert predictor.lookup.item_ids == load_predictor(bundle).lookup.item_ids + new


def test_without_a_catalogue_or_by_the_setting_there_is_no_limit(tmp_path):
    for items, setting in ((None, {}), (MENU, {}), (LISTED, {"recommend_unlisted": True})):
        assert recommendable(make_dataset(tmp_path, EVENTS, items, **setting).items) is None


def test_a_catalogue_that_leaves_too_few_targets_is_named(tmp_path):
    with pytest.raises(ChronoRecError, match="outside the catalogue do not count"):
        make_dataset(tmp_path, EVENTS, MENU.head(1), label_col="clicked")


def test_a_placeholder_that_an_earlier_release_learned_is_not_recommended():
    assert recommendable(pl.DataFrame({"item_id": ["a", "undefined"]})).tolist() == [True, False]
