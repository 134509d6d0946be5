"""What every registered algorithm must do. A new one is tested here with no new test."""

import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from chronorec.components.algorithm import Inputs
from chronorec.components.answering.extending import extend_bundle
from chronorec.components.answering.live import Live
from chronorec.components.answering.loading import load_predictor
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.data.catalog import RECOMMENDABLE
from chronorec.components.data.dataset import Dataset
from chronorec.components.data.times import DAY
from chronorec.components.evaluation.settings import EvaluationSettings
from chronorec.components.roles import ROLES
from chronorec.components.runtime.files import digest_files
from support import TINY_GENERATOR, TINY_RANKER, assert_same_answers

TINY = {"generator": TINY_GENERATOR, "ranker": TINY_RANKER}
EVERY = [(kind, name) for kind, role in ROLES.items() for name in role.algorithms]
NOW, USERS = 1770033600, ["u1", "u2", "nobody"]
ITEMS = [f"d{number}" for number in range(120)]

every = pytest.mark.parametrize(("kind", "name"), EVERY)
generators = pytest.mark.parametrize("name", ROLES["generator"].algorithms)


@pytest.fixture(scope="module")
def made(dataset, train, described, tmp_path_factory):
    """Trains and refreshes an algorithm as the stages do, once for each `attempt`."""
    embedded = tmp_path_factory.mktemp("embed")
    for part in described[:2]:
        part.save(embedded)

    @cache
    def make(kind, name, attempt=1):
        role, folders = ROLES[kind], [tmp_path_factory.mktemp(kind) for _ in range(3)]
        tiny = {k: v for k, v in TINY[kind].items() if k in role.algorithms[name].model_fields}
        variant = role.algorithms.parse({"algorithm": name} | tiny)
        codebook, trained, bundle = folders
        if settings := variant.codebook_settings:
            fit_codebook(train, described[0].vectors, settings, seed=0)[0].save(codebook)
        known = dataset.before(dataset.info.test_start)
        role.train(variant, Inputs(known, 0, embedded, codebook), trained)
        role.refresh(trained, Inputs(dataset, 0, embedded), bundle)
        return SimpleNamespace(role=role, variant=variant, trained=trained, bundle=bundle)

    return make


def ask(predictor, **fields):
    usual = {"time": NOW, "k": 10} | ({"candidates": ITEMS} if predictor.needs_candidates else {})
    return {i["item_id"]: i["score"] for i in predictor.answer([usual | fields])[0]["items"]}


def test_no_algorithms_settings_need_torch():
    code = (
        "import sys; from chronorec.components.roles import ROLES\n"
        "for role in ROLES.values():\n"
        "    for name in role.algorithms: role.algorithms.parse({'algorithm': name})\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-P", "-c", code], check=True)


@every
def test_a_stored_model_names_its_variant_and_training_repeats(made, kind, name):
    one, again = made(kind, name), made(kind, name, attempt=2)
    assert one.role.variant_in(one.bundle).model_dump() == one.variant.model_dump()
    assert digest_files(one.bundle) == digest_files(again.bundle)


@every
def test_it_is_evaluated_beside_the_baselines(made, kind, name, dataset):
    one = made(kind, name)
    model = one.role.load(one.trained)
    report, scores = one.role.evaluate(model, dataset, EvaluationSettings())
    own, floor = (report.test[row][report.primary] for row in ("model", report.floor))
    assert own.value == scores.mean
    assert report.gain(own.value) >= min(report.gain(floor.low), report.gain(floor.high))
    rows = {row.replace(" ", "-"): found for row, found in report.test.items()}
    if name in rows:  # only the order of tied items may differ
        assert own.value == pytest.approx(rows[name][report.primary].value, abs=0.003)
    assert one.role.latency_ms(model, dataset) > 0


@every
def test_answers_are_full_ordered_and_alone(made, kind, name):
    predictor = load_predictor(made(kind, name).bundle)
    predictor.probe()
    assert predictor.needs_candidates == ROLES[kind].needs_candidates
    requests = [{"user_id": user, "time": NOW, "candidates": ITEMS, "k": 120} for user in USERS]
    answers = predictor.answer(requests)
    assert_same_answers(answers, [predictor.answer([request])[0] for request in requests])
    assert ["fallback" in answer for answer in answers] == [False, False, True]
    for answer in answers:
        scores = [item["score"] for item in answer["items"]]
        assert {item["item_id"] for item in answer["items"]} == set(ITEMS)
        assert scores == sorted(scores, reverse=True)
        assert 0 < scores[-1] <= scores[0] <= 1
        assert predictor.needs_candidates or sum(scores) == pytest.approx(1, abs=1e-4)


@every
@pytest.mark.parametrize("user", ["u1", "nobody"])
def test_filters_hold_and_leave_room_for_others(made, kind, name, user, dataset):
    blocked, live = set(), Live()
    live.blocked = lambda: blocked
    predictor = load_predictor(made(kind, name).bundle, live=live)
    best = list(ask(predictor, user_id=user))[:3]
    without = ask(predictor, user_id=user, exclude=best)
    assert (len(without), without.keys() & best) == (10, set())
    assert ask(predictor, user_id=user, basket=best).keys().isdisjoint(best)
    clicks = dataset.table.filter(user_id=user, label=1)["item"]
    unseen = set(ITEMS) - set(dataset.items["item_id"][clicks])
    assert ask(predictor, user_id=user, exclude_seen=True, k=1000).keys() == unseen
    shop = dataset.items["attribute:shop"][0]
    its_own = set(dataset.items.filter(pl.col("attribute:shop") == shop)["item_id"])
    assert ask(predictor, user_id=user, where={"shop": shop}).keys() == its_own
    blocked.update(best)
    assert ask(predictor, user_id=user) == without


@every
def test_it_takes_a_new_item(made, kind, name, tmp_path):
    text = ["Lemon tart"]
    catalog = pl.DataFrame({"item_id": ["new"], "title": text, "text": text})
    assert extend_bundle(made(kind, name).bundle, tmp_path / "more", catalog, tmp_path) == 1
    predictor = load_predictor(tmp_path / "more")
    assert "new" in ask(predictor, user_id="u1", candidates=["new", "d1"])
    assert len(ask(predictor, history=[{"item_id": "new", "time": NOW - 60}])) == 10


@generators
def test_a_generator_keeps_to_the_catalogue_and_can_be_reranked(made, name, dataset, tmp_path):
    one = made("generator", name)
    gone = list(ask(load_predictor(one.bundle), user_id="u1"))
    items = dataset.items.with_columns((~pl.col("item_id").is_in(gone)).alias(RECOMMENDABLE))
    one.role.store(one.role.load(one.bundle), tmp_path, Dataset(dataset.table, items, dataset.info))
    ranker = load_predictor(made("ranker", "dte").bundle)
    predictor = load_predictor(tmp_path, reranker=lambda: ranker)
    for user in USERS:
        assert ask(predictor, user_id=user, k=1000).keys() == set(ITEMS) - set(gone)
        reranked = ask(predictor, user_id=user, rerank=True)
        assert (len(reranked), reranked.keys() & gone) == (10, set())


def test_transitions_equal_their_definition(dataset):
    given = {"algorithm": "transitions", "half_life_days": 5, "successors": 3}
    tables = ROLES["generator"].algorithms.parse(given).count(dataset)
    clicks = dataset.table.filter(label=1)
    rows, newest = clicks.select("user_id", "item", "time").rows(), clicks["time"].max()
    after = [Counter() for _ in ITEMS]
    for (user, item, _), (same, successor, time) in pairwise(rows):
        if user == same:
            after[item][successor] += 0.5 ** ((newest - time) / (5 * DAY))
    for item, weights in enumerate(after):
        best = np.array([weight for _, weight in weights.most_common(3)])
        successors, chances = (tables[name][item, : len(best)] for name in ("successor", "chance"))
        np.testing.assert_allclose([weights[one] for one in successors], best)  # some are tied
        np.testing.assert_allclose(chances, best / (1 + weights.total()), rtol=1e-5)
