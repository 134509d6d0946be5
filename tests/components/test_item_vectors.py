"""Item vectors tell items apart, in any language and from any source."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from chronorec.components.codebook.settings import ENGLISH_MODEL, CodebookSettings, EmbedSettings
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.content.items import GIVEN, Describer, describe_items
from chronorec.components.content.languages import MULTILINGUAL_MODEL, choose_model
from chronorec.components.content.vectors import unit, vectors_without_text
from chronorec.components.content.words import Lexicon

# In each language: two kinds of tea, and a bicycle.
TITLES = {
    "Chinese": ["有机绿茶", "茉莉绿茶礼盒", "山地自行车"],
    "Japanese": ["有機ほうじ茶", "ほうじ茶ティーバッグ", "折りたたみ自転車"],
    "Thai": ["ชาเขียวมะลิ", "ชาเขียวญี่ปุ่น", "จักรยานเสือภูเขา"],
    "Korean": ["유기농녹차", "제주 녹차를 담은 티백", "산악 자전거"],
    "Arabic": ["شَاي أخضر", "شاي بالنعناع", "دراجة جبلية"],
    "Hindi": ["हरी चाय", "मसाला चाय", "पहाड़ी साइकिल"],
    "Russian": ["Зелёный чай", "Мятный чай", "Горный велосипед"],
    "Portuguese": ["Chá verde", "Cha\u0301 de hortelã", "Bicicleta de montanha"],
    "German": ["Grüner Tee", "Tee mit Minze", "Fahrrad für Kinder"],
}
THAI = ["ชาเขียวมะลิ", "ชาเขียวญี่ปุ่น", "จักรยาน", "หูฟัง", "หมอน"]
PINNED = "all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("texts")


def with_items(train, **columns):
    series = (pl.Series(name, values) for name, values in columns.items())
    return replace(train, items=train.items.with_columns(series))


def retitled(train, titles):
    return with_items(train, text=[*titles, *train.items["text"][len(titles) :]])


def cosines(vectors):
    return (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]


def test_titles_in_any_language_find_their_like(train, cache):
    titles = [title for three in TITLES.values() for title in three]
    written_by_init = EmbedSettings(model="sentence-transformers/all-MiniLM-L6-v2")
    content, describer, _ = describe_items(retitled(train, titles), written_by_init, cache)
    assert describer.model == MULTILINGUAL_MODEL
    assert "not in English" in describer.note
    tea, other_tea, bicycle = (content.vectors[n : len(titles) : 3] for n in range(3))
    assert np.vecdot(tea, other_tea).mean() > np.vecdot(tea, bicycle).mean() + 0.2
    in_other_languages = bicycle.sum(axis=0) - bicycle
    assert (np.vecdot(bicycle, in_other_languages) > np.vecdot(tea, in_other_languages) + 1).all()


@pytest.mark.parametrize("language", TITLES)
def test_each_language_is_noticed_and_split_into_shared_terms(language):
    texts = pl.Series(TITLES[language])
    assert choose_model(texts, ENGLISH_MODEL) == MULTILINGUAL_MODEL
    assert choose_model(texts, "mine") == "mine"
    tea, other_tea, bicycle = (set(row) - {0} for row in Lexicon.fit(texts).encode(texts)[0])
    assert len(tea & other_tea) > len(tea & bicycle)


def test_a_mark_stays_with_its_letter():
    assert Lexicon.fit(pl.Series(["น้ำดื่ม", "ดื่ม", "ｶﾞﾑ", "ガ"])).terms == ["ดื่", "ดื่ ม", "ม", "ガ"]


def test_an_english_catalogue_keeps_the_small_model(described):
    assert (described[1].model, described[1].note) == (ENGLISH_MODEL, "")
    texts = pl.Series(["Café table for two", "10 kΩ resistor", "Case for phones", "Lamp with hook"])
    assert choose_model(texts, ENGLISH_MODEL) == ENGLISH_MODEL


@pytest.mark.parametrize("model", [ENGLISH_MODEL, PINNED])
def test_a_few_unread_titles_stay_apart_in_a_run_and_when_added(train, cache, tmp_path, model):
    content, describer, _ = describe_items(retitled(train, THAI), EmbedSettings(model=model), cache)
    assert describer.model == model
    assert describer.note.startswith("5 placed by spelling")
    describe_items(train, EmbedSettings(model=model), cache)[1].save(tmp_path)
    added = Describer.load(tmp_path).from_catalog(pl.DataFrame({"text": THAI}), cache)
    for vectors in (content.vectors[:5], added.vectors):
        two_teas, *others = cosines(vectors)
        assert 0.9 > two_teas > max(others)


def test_an_older_version_describes_as_it_did(described, cache, tmp_path):
    described[1].save(tmp_path)
    lexicon = {"terms": ["ชาเขียวมะลิ", "ช"], "weights": [1, 1]}
    stored = {"model": ENGLISH_MODEL, "lexicon": lexicon}
    (tmp_path / "describer.json").write_text(json.dumps(stored))
    Describer.load(tmp_path).save(tmp_path)
    content = Describer.load(tmp_path).from_catalog(pl.DataFrame({"text": THAI}), cache)
    assert content.terms.max(axis=1).tolist() == [1, 0, 0, 0, 0]
    assert cosines(content.vectors).min() > 0.99


def test_items_may_share_a_text(train, cache):
    titles = ["Bar"] * (len(train.items) - 4) + ["Gym", "Park", "Airport", "Bakery"]
    describer = describe_items(retitled(train, titles), EmbedSettings(), cache)[1]
    assert (describer.model, describer.note) == (ENGLISH_MODEL, "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda n: chr(0x1F400 + n), "cannot tell items apart"),
        (lambda n: ["tea", "Tea", "TEA"][n % 3], "cannot tell items apart"),
        (lambda n: "Untitled", "fewer than 3 values"),
        (lambda n: f"tea {n}" if n < 4 else None, "cover only 4 of"),
    ],
    ids=["emoji", "one word", "one title", "few titles"],
)
def test_useless_text_gives_way_to_co_occurrence(train, cache, text, cause):
    data = retitled(train, [text(n) for n in range(len(train.items))])
    content, describer, _ = describe_items(data, EmbedSettings(), cache)
    assert describer.model is None
    assert cause in describer.note
    assert np.array_equal(content.vectors, vectors_without_text(train, 256))


@pytest.mark.parametrize(
    "vector",
    [
        lambda n, noise: 0 * noise,
        lambda n, noise: np.arange(8) * (n + 0.1),
        lambda n, noise: noise if n % 4 == 0 else np.ones(8),
    ],
    ids=["zeros", "one direction", "mostly a placeholder"],
)
def test_useless_given_vectors_give_way_to_text(train, cache, vector):
    noise = np.random.default_rng(0).normal(size=(len(train.items), 8))
    data = with_items(train, vector=[vector(*pair).tolist() for pair in enumerate(noise)])
    describer = describe_items(data, EmbedSettings(), cache)[1]
    assert describer.model == ENGLISH_MODEL
    assert f"since {GIVEN}" in describer.note


def test_a_given_vector_of_zeros_is_none(train, cache):
    given = np.random.default_rng(0).normal(size=(len(train.items), 8))
    given[::2] = 0
    content = describe_items(with_items(train, vector=given.tolist()), EmbedSettings(), cache)[0]
    assert np.array_equal(content.vectors.any(axis=1), given.any(axis=1))


def only_events(train, baskets):
    rows = [(f"u{user}", item) for user, basket in enumerate(baskets) for item in basket]
    table = pl.DataFrame(rows, ["user_id", "item"], orient="row")
    table = table.with_columns(time=pl.int_range(pl.len()), label=1)
    items = pl.select(item_id=pl.int_range(table["item"].max() + 1), listed=False)
    return replace(train, table=table, items=items.with_columns(text=pl.lit(None, pl.String)))


def test_disconnected_parts_do_not_take_all_the_factors(train):
    random = np.random.default_rng(0)
    aisles = [20 * random.integers(20) + random.choice(20, 3, replace=False) for _ in range(1500)]
    bridges = list(random.integers(400, size=(100, 2)))
    data = only_events(train, aisles + bridges + [[n, n + 1] for n in range(400, 800, 2)])
    vectors = vectors_without_text(data, 256)
    assert np.array_equal(vectors, vectors_without_text(data, 256))
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert (np.abs(cosines(vectors[:400])) > 0.99).mean() < 0.01
    assert np.abs(cosines(vectors[400::2])).max() < 0.9
    nearest = (vectors[:400] @ vectors.T - 2 * np.eye(400, 800)).argmax(axis=1)
    assert (nearest // 20 == np.arange(400) // 20).mean() > 0.95


def test_a_connected_log_gets_the_exact_factors(train):
    random = np.random.default_rng(0)
    baskets = [[*(50 * (n % 4) + random.choice(50, 6)), random.integers(200)] for n in range(800)]
    counts = np.stack([np.bincount(basket, minlength=200) for basket in baskets], axis=1)
    left, strength, _ = np.linalg.svd(counts / np.sqrt(np.outer(counts.sum(1), counts.sum(0))))
    exact = unit(left[:, :4] * strength[:4])
    found = vectors_without_text(only_events(train, baskets), width=8)
    np.testing.assert_allclose(cosines(found), cosines(exact), atol=1e-3)


@pytest.mark.parametrize("n_items", [2, 5])
def test_where_nothing_tells_items_apart_they_still_get_ids(train, cache, n_items):
    data = only_events(train, [range(n_items)] * 60)
    content, describer, _ = describe_items(data, EmbedSettings(), cache)
    assert describer.note.startswith("using random vectors")
    assert np.abs(cosines(content.vectors)).max() < 0.9
    fit_codebook(data, content.vectors, CodebookSettings(), seed=0)


def test_the_text_model_takes_no_accelerator_by_itself(train, described, tmp_path, monkeypatch):
    """Torch has neither here, so a model that went there would fail."""
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    describe_items(train, EmbedSettings(), tmp_path / "auto")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    describe_items(train, EmbedSettings(), tmp_path / "cpu", "cpu")
    described[1].from_catalog(train.items[:1], tmp_path / "added")
