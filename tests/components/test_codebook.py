import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from chronorec.components.codebook.calendar import calendar_tags, holiday_days, tag_vectors
from chronorec.components.codebook.codebook import Codebook
from chronorec.components.codebook.kmeans import fit_centres, quantize
from chronorec.components.codebook.settings import CodebookSettings, EmbedSettings
from chronorec.components.codebook.time_buckets import sinusoid
from chronorec.components.codebook.time_codes import FIRST_EVENT, ZERO_GAP, TimeCodes
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.content.items import describe_items
from chronorec.components.content.text import embed_texts
from chronorec.components.content.words import Lexicon
from chronorec.components.data.times import DAY, HOUR, SECOND
from chronorec.components.runtime.files import digest
from chronorec.components.training.precision import allowing_bfloat16

from chronorec import ChronoRecError


def test_only_new_text_is_embedded(tmp_path):
    model = EmbedSettings().model
    first, n_first = embed_texts(
        pl.Series(["green tea", "steel bolt", "green tea"]), model, tmp_path
    )
    second, n_second = embed_texts(pl.Series(["black tea", "green tea"]), model, tmp_path)
    assert (n_first, n_second) == (2, 1)
    assert np.array_equal(first[0], second[1])
    assert second[0] @ first[0] > second[0] @ first[1] + 0.2


def test_an_older_cache_is_kept_but_for_texts_that_collapsed(tmp_path):
    model, texts = EmbedSettings().model, pl.Series(["green tea", "steel bolt", "soap"])
    vectors = np.eye(384, dtype=np.float32)[[0, 0, 1]]
    older = pl.DataFrame({"text": texts, "vector": vectors})
    older.write_parquet(tmp_path / f"{digest(model)}.parquet")
    found, n_new = embed_texts(texts, model, tmp_path)
    assert (n_new, embed_texts(texts, model, tmp_path)[1]) == (2, 0)
    assert found[0] @ found[1] < 0.5
    assert np.array_equal(found[2], vectors[2])


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ChronoRecError, match=r"embed\.model"):
        embed_texts(pl.Series(["tea"]), str(tmp_path), tmp_path)


@pytest.mark.parametrize("with_text", [True, False])
def test_items_of_one_cuisine_are_close(train, vectors, tmp_path, with_text):
    if not with_text:
        bare = replace(train, items=train.items.with_columns(text=pl.lit(None, pl.String)))
        vectors = describe_items(bare, EmbedSettings(), tmp_path)[0].vectors
    cuisine = train.items["attribute:cuisine"].to_numpy()
    same = (cuisine[:, None] == cuisine) & ~np.eye(len(cuisine), dtype=bool)
    similarity = vectors @ vectors.T
    assert similarity[same].mean() > similarity[cuisine[:, None] != cuisine].mean() + 0.1
    np.testing.assert_allclose(np.diag(similarity), 1, atol=1e-5)


def test_times_that_training_never_saw_take_a_trained_code():
    gaps = np.repeat([0, DAY, 30 * DAY], 50)
    codes = TimeCodes.fit(gaps, hours=np.zeros(150, dtype=np.int64), per_decade=4)
    zero, day, month = codes.gap(np.array([0, DAY, 30 * DAY]))
    assert len({FIRST_EVENT, zero, day, month}) == 4
    assert zero == ZERO_GAP
    assert codes.gap(np.array([SECOND, 2 * DAY, 40_000 * DAY])).tolist() == [zero, day, month]
    assert set(codes.hour(np.arange(24))) == {0}


@pytest.mark.parametrize("views", [1, 3], ids=["residual", "parallel"])
def test_quantizing_matches_a_loop_over_eq_2_and_4(views):
    torch.manual_seed(0)
    points = torch.randn(300, views, 6)
    centres = fit_centres(points, levels=3, size=16)
    found = quantize(points, centres)
    for point, codes, nearest in zip(points, found.codes, found.nearest, strict=True):
        chosen = []
        for level, code in enumerate(codes):
            given = point[level] if views > 1 else point[0] - sum(chosen)
            assert code == np.argmin([(given - centre).norm() for centre in centres[level]])
            chosen.append(centres[level, code])
        torch.testing.assert_close(nearest, torch.stack(chosen) if views > 1 else sum(chosen)[None])
    assert all(len(level.unique()) == 16 for level in found.codes.T)


def test_a_dead_code_is_revived():
    torch.manual_seed(0)
    points, start = torch.randn(200, 1, 4), torch.full((1, 8, 4), 100.0)
    assert len(quantize(points, fit_centres(points, 1, 8, start)).codes.unique()) == 8


def test_eq_3_tells_unix_seconds_apart():
    time = 1_700_000_001
    expected = [math.sin(time), math.cos(time), math.sin(time / 100), math.cos(time / 100)]
    np.testing.assert_allclose(sinusoid(np.array([time]), 4)[0], expected, atol=1e-6)


def test_calendar_tags():
    days = np.array(["2023-12-25", "2024-07-06", "2024-03-01", "2024-11-30"], "datetime64[D]")
    tags = calendar_tags(days.astype(np.int64) * 24 + 23, holiday_days("US"))
    assert tag_vectors(tags).tolist() == [
        [0, 1, 1, 0, 0, 0],
        [1, 0, 0, 0, 1, 0],
        [0, 0, 0, 1, 0, 0],
        [1, 0, 0, 0, 0, 1],
    ]
    with pytest.raises(ChronoRecError, match="not a country code"):
        holiday_days("Atlantis")


def test_terms_are_shared_words_and_pairs():
    texts = pl.Series(["Acme M8 bolt", "ACME m8 nut", "Zed bolt", None, "green tea"])
    lexicon = Lexicon.fit(texts)
    assert sorted(lexicon.terms) == ["acme", "acme m8", "bolt", "m8"]
    numbers, weights = lexicon.encode(texts)
    assert (numbers > 0).sum(axis=1).tolist() == [4, 3, 1, 0, 0]
    np.testing.assert_allclose((weights**2).sum(axis=1), [1, 1, 1, 0, 0], atol=1e-6)


@pytest.fixture(scope="module")
def exact_vectors(train, tmp_path_factory):
    """In float32, so that they are the same on CPUs with and without bfloat16."""
    with allowing_bfloat16(False):
        return describe_items(train, EmbedSettings(), tmp_path_factory.mktemp("texts"))[0].vectors


@pytest.mark.parametrize(
    ("quantizer", "fusion"),
    [
        *((quantizer, "late") for quantizer in ("kmeans", "residual", "parallel")),
        *((quantizer, "concat") for quantizer in ("kmeans", "residual", "parallel")),
        *(("residual", fusion) for fusion in ("mlp", "cross_attention")),
    ],
)
def test_each_design_is_healthy_and_round_trips(train, exact_vectors, tmp_path, quantizer, fusion):
    vectors, settings = (
        exact_vectors,
        CodebookSettings(quantizer=quantizer, fusion=fusion, steps=60),
    )
    codebook, health = fit_codebook(train, vectors, settings, seed=0)
    assert min(health.usage) >= 0.9
    # In early fusion, time may take most of one level.
    assert min(health.text_dependence) > (0.3 if fusion == "late" else 0.1)
    assert np.mean(health.text_dependence) > 0.3
    assert (max(health.time_dependence) > 0.1) is (fusion != "late")
    assert (codebook.n_time_codes > 5) is (fusion == "late")
    assert 1 < min(health.perplexity) <= codebook.size
    assert 0 < health.reconstruction_error < 0.6
    if quantizer != "parallel":
        assert health.residual_norm == sorted(health.residual_norm, reverse=True)
    codebook.save(tmp_path)
    loaded, texts = Codebook.load(tmp_path, vectors.shape[1]), torch.from_numpy(vectors)
    assert torch.equal(loaded.codes(texts, moment=32), codebook.codes(texts, moment=32))


def test_time_takes_the_share_that_it_is_given(train, vectors):
    dependence = [
        np.mean(fit_codebook(train, vectors, settings, seed=0)[1].time_dependence[0])
        for settings in (CodebookSettings(fusion="concat", time_share=x) for x in (0.01, 0.9))
    ]
    assert dependence[0] < 0.05 < 0.5 < dependence[1]


def test_the_number_of_time_codes_is_a_setting(train, vectors):
    codebook, _ = fit_codebook(train, vectors, CodebookSettings(time_size=3), seed=0)
    moments = np.unique(codebook.time.gap(np.arange(100) * HOUR)) * 16
    assert codebook.n_time_codes == 3
    assert len(moments) > 3 > max(map(codebook.time_code, moments))
