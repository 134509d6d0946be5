"""Each way of coping with a large log or catalogue, beside the plain way on a small one."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from chronorec.components import arrays
from chronorec.components.arrays import ranks_of
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.content.items import Content
from chronorec.components.data import size
from chronorec.components.evaluation.metrics import ndcg
from chronorec.components.evaluation.next_item import BASELINES
from chronorec.components.generator import counted_lists
from chronorec.components.generator.model import Generator
from chronorec.components.generator.retrieval import scoring
from chronorec.components.generator.retrieval.index import Clusters
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.components.generator.signals.history_features import HistoryFeatures
from chronorec.components.generator.training.fitting import refresh_generator, train_generator
from chronorec.components.generator.training.targets import Targets
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import refresh_ranker, train_ranker
from chronorec.components.runtime.progress import listener
from chronorec.components.training.checkpoint import Checkpoint
from chronorec.components.training.optimizer import AveragedAdamW
from support import TINY_GENERATOR, TINY_RANKER, make_generator
from torch import nn


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(size, "LARGE_CATALOGUE", 10)


@pytest.fixture(scope="module")
def targets(dataset):
    return Targets.since(dataset, dataset.info.test_start, 150)


def test_a_row_that_is_left_alone_decays_and_averages_as_in_the_dense_optimizer():
    tables = [nn.Embedding(5, 1)]
    tables.append(copy.deepcopy(tables[0]))
    tables[1].sparse = True
    start = tables[0].weight.detach().clone()
    for table in tables:
        optimizer = AveragedAdamW(table, weight_decay=0.05)
        for step in range(400):
            rows = [0, *[1] * (step == 200), *[2] * (step % 20 == 0 and step < 300)]
            optimizer.step(table(torch.tensor(rows)).sum(), 0.003, average_share=0.05)
        optimizer.swap_with_average()
    dense, lazy = (table.weight.detach() - start for table in tables)
    torch.testing.assert_close(lazy[3:], dense[3:], rtol=0.06, atol=0)
    untouched = start[:3] * dense[3] / start[3]
    torch.testing.assert_close(lazy[:3] - untouched, dense[:3] - untouched, rtol=0.25, atol=0)


def test_sparse_steps_train_as_well(large, dataset, content, generator, ranker, targets):
    def quality(model):
        return ndcg(ranks_of(targets.item, model.recommend(targets.queries, 10)[0]), 10).mean()

    sparse = make_generator(dataset, content)
    assert sparse.network.own.sparse
    assert quality(sparse) > 0.9 * quality(generator)
    trained, curve = train_ranker(dataset, ranker.settings, 0, content.vectors)
    assert trained.network.embedding.field.sparse
    assert trained.network.embedding.field.weight[-100:].any()
    size.LARGE_CATALOGUE = 1000
    dense = train_ranker(dataset, ranker.settings, 0, content.vectors)[1]
    assert curve[-1].validation_loss == pytest.approx(dense[-1].validation_loss, rel=0.01)


def test_clusters_find_the_nearest_among_a_fiftieth_of_the_items():
    torch.manual_seed(0)
    vectors = torch.randn(200, 16).repeat(50, 1) + 0.3 * torch.randn(10_000, 16)
    vectors, allowed = nn.functional.normalize(vectors), torch.arange(10_000) % 7 == 0
    clusters, prior = Clusters.fit(vectors), torch.zeros(10_000)
    for mask in (None, allowed):
        found = 0
        for query in vectors[:50]:
            scores = vectors @ query - (0 if mask is None else 9 * ~mask)
            items = clusters.search(query, prior, 200, mask)
            assert len(items) == 200
            assert mask is None or mask[items].all()
            found += torch.isin(scores.topk(10).indices, items).sum()
        assert found > 0.95 * 500


@pytest.mark.parametrize("output", ["blend", "items"])
def test_an_index_that_reaches_every_item_changes_no_answer(
    large, dataset, content, targets, output, tmp_path
):
    make_generator(dataset, content, output=output, max_epochs=1).save(tmp_path)
    indexed = Generator.load(tmp_path)
    assert indexed.index
    found, expected = (
        model.recommend(targets.queries, 10) for model in (indexed, replace(indexed, index=None))
    )
    assert (found[0] == expected[0]).mean() > 0.99  # near ties round either way
    np.testing.assert_allclose(found[1], expected[1], atol=1e-5)


def test_a_narrow_search_still_fills_filtered_lists_and_finds_new_items(
    large, generator, content, targets, monkeypatch
):
    monkeypatch.setattr(scoring, "LIKELY_ITEMS", 1)
    copies = Content(*(np.tile(part, (30, 1)) for part in content))
    grown = generator.indexed().with_items(copies)
    queries = targets.queries[np.arange(20)]
    subset = grown.scorer.by_items(queries[np.arange(1)].positives(grown.n_items), 20)[1]
    assert subset.size < grown.n_items / 20
    for allowed in ([], [7, 3000], range(200, 3000, 9)):
        mask = np.isin(np.arange(grown.n_items), allowed)
        top = grown.recommend(queries, 10, lambda rows, m=mask: np.tile(m, (len(rows), 1)))[0]
        assert ((top >= 0).sum(1) == min(10, len(allowed))).all()
        assert mask[top[top >= 0]].all()


def test_baselines_of_counts_lose_nothing_by_their_short_shelf(generator, targets, monkeypatch):
    queries = targets.queries[np.flatnonzero(targets.queries.lengths < 30)]
    monkeypatch.setattr(counted_lists, "LONGEST_HISTORY", 30)
    memory = HistoryFeatures(
        queries.positives(generator.n_items), generator.network, generator.counts
    )
    for name, baseline in BASELINES.items():
        scores = baseline.score(memory, {}).masked_fill(memory.visits > 0, -torch.inf)
        way = name, True
        top = counted_lists.counted_lists(queries, generator, 10, [way], BASELINES)[way]
        torch.testing.assert_close(scores.gather(1, torch.tensor(top)), scores.topk(10).values)


def test_training_from_mapped_arrays_gives_the_same_weights(dataset, vectors, ranker, monkeypatch):
    monkeypatch.setattr(arrays, "_MAPPED_FROM_BYTES", 1)
    again = replace(dataset)
    trained = train_ranker(again, ranker.settings, 0, vectors)[0]
    assert isinstance(again.events.time.base, np.memmap)
    torch.testing.assert_close(
        trained.network.state_dict(), ranker.network.state_dict(), rtol=0, atol=0
    )


def cut_short(train, at_description):
    """Returns the steps that a second try took, and what it gave."""
    steps = []

    def interrupt(description, share):
        if description == at_description and share > 0.5:
            raise KeyboardInterrupt

    token = listener.set(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            train()
        listener.set(lambda description, _: steps.append(description))
        return steps, train()
    finally:
        listener.reset(token)


@pytest.mark.parametrize("work", ["generator", "ranker", "refresh generator", "refresh ranker"])
def test_a_resumed_training_ends_with_the_same_weights(
    work, large, dataset, train, content, generator, ranker, tmp_path
):
    two = {"max_epochs": 2, "patience": 5}
    settings = GeneratorSettings(**TINY_GENERATOR | two | {"output": "items"})
    codebook = fit_codebook(train, content.vectors, settings.codebook, seed=0)[0]
    run = {
        "generator": lambda at: train_generator(dataset, content, codebook, settings, 0, at),
        "ranker": lambda at: train_ranker(
            dataset, RankerSettings(**TINY_RANKER | two), 0, None, at
        ),
        "refresh generator": lambda at: refresh_generator(generator, dataset, 0, at),
        "refresh ranker": lambda at: refresh_ranker(ranker, dataset, 0, at),
    }[work]

    def saved(key):
        checkpoint = Checkpoint(tmp_path / "state", lambda: key)
        checkpoint.is_due = lambda: key == "same"
        return checkpoint

    last = "refresh epoch 1" if "refresh" in work else "epoch 2"
    steps, (resumed, curve) = cut_short(lambda: run(saved("same")), last)
    other = saved("other data")
    whole, whole_curve = run(other)
    assert not other.resumed
    assert steps[0] == last
    assert curve == whole_curve
    torch.testing.assert_close(
        resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0
    )
