"""Every signal and source must pass these, so a new one needs no test of its own for them."""

import json

import numpy as np
import pytest
import torch
from chronorec.components.generator.model import Generator
from chronorec.components.generator.retrieval.sources import SOURCES, Source
from chronorec.components.generator.signals.blend import Recipe
from chronorec.components.generator.signals.definitions import SIGNALS, Signal
from chronorec.components.generator.training.targets import Targets
from support import make_generator

from chronorec import ChronoRecError


@pytest.fixture(scope="module")
def queries(dataset):
    return Targets.since(dataset, dataset.info.test_start, 100).queries


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_tells_candidates_apart_whatever_else_is_in_the_batch(generator, queries, name):
    recipe = Recipe(sources=list(SOURCES), signals={name: 0})
    found = generator.scorer.candidates(queries, 20, None, recipe)
    values = found.signals[found.valid]
    assert values.isfinite().all()
    assert 0.01 < values.std() < 20
    alone = generator.scorer.candidates(queries[7:8], 20, None, recipe)
    assert alone.item[alone.valid].tolist() == found.item[7][found.valid[7]].tolist()
    expected = found.signals[7][found.valid[7]]
    torch.testing.assert_close(alone.signals[alone.valid], expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_proposes_only_allowed_items_and_no_more_than_its_share(generator, queries, name):
    allowed = (torch.arange(generator.n_items) % 3 == 0).expand(len(queries), -1)
    recipe = Recipe(sources=[name], signals={"trend": 0})
    found = generator.scorer.candidates(queries, 10, allowed, recipe)
    assert (found.item[found.valid] % 3 == 0).all()
    assert 0 < found.valid.sum(1).max() <= 10 * SOURCES[name].share


def test_a_stored_version_outlasts_additions_and_new_starting_weights(
    generator, dataset, content, queries, tmp_path, monkeypatch
):
    generator.save(tmp_path / "old")
    expected = Generator.load(tmp_path / "old").recommend(queries, 10)
    with monkeypatch.context() as later_release:
        later_release.setitem(SIGNALS, "odd", Signal(lambda found: found.item % 2.0, 3, None))
        later_release.setitem(SIGNALS, "seen", SIGNALS["seen"]._replace(start=5))
        later_release.setitem(SOURCES, "unlike", Source(lambda batch: -batch.text_similarity))
        np.testing.assert_array_equal(
            Generator.load(tmp_path / "old").recommend(queries, 10), expected
        )
        make_generator(dataset, content, max_epochs=1).save(tmp_path / "new")
    assert json.loads((tmp_path / "new/blend.json").read_text())["signals"]["odd"] == 3
    with pytest.raises(ChronoRecError, match="uses odd, which this release lacks"):
        Generator.load(tmp_path / "new")
