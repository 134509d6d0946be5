from dataclasses import replace

import polars as pl
import pytest
from chronorec.components.answering.extending import extend_bundle
from chronorec.components.answering.live import Live
from chronorec.components.answering.loading import load_predictor
from chronorec.components.codebook.settings import EmbedSettings
from chronorec.components.content.items import describe_items
from support import assert_same_answers

from chronorec import ChronoRecError

NOW = 1770033600
EVERYTHING = [f"d{number}" for number in range(120)]


@pytest.fixture(scope="module", params=["generator", "ranker"])
def model(request, bundles):
    blocked = set()
    live = Live()
    live.blocked = lambda: blocked
    predictor = load_predictor(bundles[request.param], live=live)
    usual = {"time": NOW, "k": 10} | (
        {"candidates": EVERYTHING} if request.param == "ranker" else {}
    )

    def ask(**fields):
        return [item["item_id"] for item in predictor.answer([usual | fields])[0]["items"]]

    ask.blocked = blocked
    return ask


def dishes(dataset, *cuisines):
    return set(dataset.items.filter(pl.col("attribute:cuisine").is_in(cuisines))["item_id"])


@pytest.mark.parametrize("user", ["u1", "nobody"])
def test_excluded_and_blocked_items_make_room_for_others(model, user):
    usual = model(user_id=user)
    without = model(user_id=user, exclude=[*usual[:3], "unheard of"])
    assert (len(without), without[:7]) == (10, usual[3:])
    model.blocked.update(usual[:3])
    assert model(user_id=user) == without
    assert model(user_id=user, candidates=usual[:3]) == []
    model.blocked.clear()
    assert model(user_id=user) == usual


def test_seen_items_can_be_left_out(model, dataset):
    clicks = dataset.table.filter(pl.col("user_id") == "u1", pl.col("label") == 1)
    seen = set(dataset.items["item_id"][clicks["item"]])
    assert seen
    assert set(model(user_id="u1", k=1000)) == set(EVERYTHING)
    assert set(model(user_id="u1", exclude_seen=True, k=1000)) == set(EVERYTHING) - seen


@pytest.mark.parametrize("user", ["u1", "nobody"])
def test_an_answer_can_be_restricted_to_attribute_values(model, dataset, user):
    one = model(user_id=user, where={"cuisine": "sushi"})
    assert len(set(one) & dishes(dataset, "sushi")) == 10
    two = model(user_id=user, where={"cuisine": ["sushi", "curry"]}, k=100, exclude=one)
    assert set(two) == dishes(dataset, "sushi", "curry") - set(one)
    assert model(user_id=user, where={"cuisine": "sushi", "shop": "Harbour Pizza"}) == []
    with pytest.raises(ChronoRecError, match=r"'colour'.*shop, cuisine, price"):
        model(where={"colour": "red"})


@pytest.mark.parametrize("user", ["u1", None])
def test_a_basket_steers_the_answer_and_stays_out_of_it(model, dataset, user):
    sushi = dishes(dataset, "sushi")
    basket = sorted(sushi)[:3]
    found = model(user_id=user, basket=basket, k=20)
    assert len(found) == 20
    assert not set(found) & set(basket)
    assert len(set(found) & sushi) > len(set(model(user_id=user, exclude=basket, k=20)) & sushi)


def test_a_basket_is_history_at_the_time_of_the_request(bundles):
    answer = load_predictor(bundles["generator"]).answer
    history = [{"item_id": item, "time": NOW} for item in ("d4", "d9")]
    assert_same_answers(
        answer([{"time": NOW, "basket": ["d4", "d9"]}]),
        answer([{"time": NOW, "history": history, "exclude_seen": True}]),
    )


def new_dish(title):
    row = {"item_id": "new", "title": title, "text": title, "attribute:cuisine": "sushi"}
    return pl.DataFrame([row | {"attribute:shop": "Harbour Sushi"}, row | {"item_id": "d1"}])


def test_a_new_item_is_recommended_beside_its_like_without_training(bundles, dataset, tmp_path):
    catalog = new_dish("Salmon nigiri, Harbour Sushi")
    for kind in bundles:
        assert extend_bundle(bundles[kind], tmp_path / kind, catalog, tmp_path) == 1
        assert extend_bundle(tmp_path / kind, tmp_path / "again", catalog, tmp_path) == 0
    generator, ranker = (load_predictor(tmp_path / kind) for kind in bundles)

    def places(predictor, cuisine, **more):
        basket = sorted(dishes(dataset, cuisine))[:4]
        (answer,) = predictor.answer([{"time": NOW, "basket": basket, "k": 200, **more}])
        assert "unknown_items" not in answer
        return [item["item_id"] for item in answer["items"]].index("new")

    assert places(generator, "sushi") < 20 < places(generator, "bakery")
    everything = {"candidates": [*EVERYTHING, "new"]}
    assert places(ranker, "sushi", **everything) < places(ranker, "bakery", **everything)
    request = [{"user_id": "u1", "time": NOW, "candidates": EVERYTHING}]
    assert_same_answers(ranker.answer(request), load_predictor(bundles["ranker"]).answer(request))


def test_without_text_a_new_item_is_placed_by_its_attributes(train, tmp_path):
    bare = replace(train, items=train.items.with_columns(text=pl.lit(None, pl.String)))
    content, describer, _ = describe_items(bare, EmbedSettings(), tmp_path)
    new = pl.concat([bare.items.clear(), new_dish("ignored")], how="diagonal")
    vector = describer.describe(new, bare.items, content.vectors, tmp_path).vectors[0]
    assert bare.items["attribute:shop"][int((content.vectors @ vector).argmax())] == "Harbour Sushi"
