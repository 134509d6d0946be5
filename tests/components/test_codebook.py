from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from chronorec.components.codebook.codebook import Codebook
from chronorec.components.codebook.kmeans import fit_residual_kmeans, quantize
from chronorec.components.codebook.settings import CodebookSettings, EmbedSettings
from chronorec.components.codebook.text import embed_texts
from chronorec.components.codebook.time_codes import FIRST_EVENT, ZERO_GAP, TimeCodes
from chronorec.components.codebook.vectors import item_vectors
from chronorec.components.data.times import DAY, SECOND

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


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ChronoRecError, match=r"embed\.model"):
        embed_texts(pl.Series(["tea"]), str(tmp_path), tmp_path)


@pytest.mark.parametrize("with_text", [True, False])
def test_items_of_one_cuisine_are_close(train, vectors, tmp_path, with_text):
    if not with_text:
        bare = replace(train, items=train.items.with_columns(text=pl.lit(None, pl.String)))
        vectors = item_vectors(bare, EmbedSettings(), tmp_path)[0]
    cuisine = train.items["attribute:cuisine"].to_numpy()
    same = (cuisine[:, None] == cuisine) & ~np.eye(len(cuisine), dtype=bool)
    similarity = vectors @ vectors.T
    assert similarity[same].mean() > similarity[cuisine[:, None] != cuisine].mean() + 0.1
    np.testing.assert_allclose(np.diag(similarity), 1, atol=1e-5)


def test_quantizing_matches_a_loop_over_eq_2():
    points = torch.randn(300, 6, generator=torch.Generator().manual_seed(0))
    centres = fit_residual_kmeans(points, levels=3, size=16, seed=0)
    codes, residual = quantize(points, centres)
    for point, found, left in zip(points, codes, residual, strict=True):
        for level, code in zip(centres, found, strict=True):
            assert code == min(
                range(16), key=[(point - centre).norm() for centre in level].__getitem__
            )
            point = point - level[code]
        torch.testing.assert_close(left, point)
    assert all(len(level.unique()) == 16 for level in codes.T)
    assert residual.square().mean() < 0.2


def test_times_that_training_never_saw_take_a_trained_code():
    gaps = np.repeat([0, DAY, 30 * DAY], 50)
    codes = TimeCodes.fit(gaps, hours=np.zeros(150, dtype=np.int64), per_decade=4)
    zero, day, month = codes.gap(np.array([0, DAY, 30 * DAY]))
    assert len({FIRST_EVENT, zero, day, month}) == 4
    assert zero == ZERO_GAP
    assert codes.gap(np.array([SECOND, 2 * DAY, 40_000 * DAY])).tolist() == [zero, day, month]
    assert set(codes.hour(np.arange(24))) == {0}


def test_a_codebook_round_trips(train, vectors, tmp_path):
    codebook = Codebook.fit(train, vectors, CodebookSettings(), seed=0)
    codebook.save(tmp_path)
    loaded = Codebook.load(tmp_path)
    assert torch.equal(loaded.centres, codebook.centres)
    assert np.array_equal(loaded.time.gap_codes, codebook.time.gap_codes)
    assert codebook.health(vectors)["code_usage"] == 1
