"""There is no GPU in CI. These find tensors left on the wrong device, and types that clash."""

import numpy as np
import pytest
import torch
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.evaluation.next_item import evaluate_generator
from chronorec.components.evaluation.settings import EvaluationSettings
from chronorec.components.generator import model
from chronorec.components.generator.model import Generator
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.components.generator.training.fitting import refresh_generator, train_generator
from chronorec.components.ranker.model import Ranker
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import refresh_ranker, train_ranker
from chronorec.components.roles import ROLES
from chronorec.components.training import precision
from chronorec.components.training.device import choose_device
from elsewhere import Remote, elsewhere
from support import TINY_GENERATOR, TINY_RANKER

import chronorec

pytestmark = pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
GENERATORS = [
    {},
    {"output": "items", "backbone": "hstu", "inputs": ["item", "gaps"]},
    {"output": "codes", "inputs": ["codes"], "codebook": {"fusion": "concat"}},
    {"output": "codes", "inputs": ["pieces"], "backbone": "sasrec"},
]
ENCODINGS = ["sinusoidal", "rope", "bst_alibi", "tisasrec", "rab"]
RANKERS = [{}, {"blocks": 2}, *({"encoding": name, "features": []} for name in ENCODINGS)]


@pytest.fixture(scope="module")
def small(dataset):
    return type(dataset)(dataset.table.head(1500), dataset.items, dataset.info)


def generator_settings(data, content, changes):
    settings = GeneratorSettings(**TINY_GENERATOR | {"max_epochs": 1} | changes)
    train = data.before(data.info.validation_start)
    return fit_codebook(train, content.vectors, settings.codebook, seed=0)[0], settings


def test_the_simulated_device_refuses_what_a_gpu_does():
    host = torch.ones(3)
    with elsewhere():
        for mistake in (lambda: host + torch.ones(3), lambda: host[torch.arange(2)]):
            with pytest.raises(RuntimeError, match="device"):
                mistake()
        with pytest.raises((RuntimeError, TypeError)):
            torch.ones(3).numpy()


@pytest.mark.parametrize("changes", GENERATORS, ids=str)
def test_a_generator_trains_on_another_device(small, content, changes, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.nn.init, "orthogonal_", torch.nn.init.normal_)  # it skips "meta"
    if changes.get("output") != "codes":
        monkeypatch.setattr(model, "is_large", lambda _: True)
    codebook, settings = generator_settings(small, content, changes)
    on_host, expected = train_generator(small, content, codebook, settings, seed=0)
    on_host.save(tmp_path)
    with elsewhere():
        trained, curve = train_generator(small, content, codebook, settings, seed=0)
        evaluate_generator(Generator.load(tmp_path), small, EvaluationSettings())
        fresh = refresh_generator(Generator.load(tmp_path), small, seed=0)[0]
        ROLES["generator"].refresh_outcomes(fresh, Generator.load(tmp_path), small)
    assert all(isinstance(weight, Remote) for weight in trained.network.parameters())
    assert curve[0].train_loss == pytest.approx(expected[0].train_loss, rel=1e-4)


@pytest.mark.parametrize("changes", RANKERS, ids=str)
def test_a_ranker_trains_on_another_device(small, vectors, changes, tmp_path):
    settings = RankerSettings(**TINY_RANKER | {"max_epochs": 1} | changes)
    on_host, expected = train_ranker(small, settings, 0, vectors)
    on_host.save(tmp_path)
    with elsewhere():
        trained, curve = train_ranker(small, settings, 0, vectors)
        ROLES["ranker"].refresh_outcomes(
            refresh_ranker(Ranker.load(tmp_path), small, 0)[0], Ranker.load(tmp_path), small
        )
    assert all(isinstance(weight, Remote) for weight in trained.network.parameters())
    assert curve[0].validation_loss == pytest.approx(expected[0].validation_loss, rel=1e-4)


@pytest.mark.parametrize("path", ["a CPU's products", "a GPU's autocast"])
def test_mixed_precision_trains_to_nearly_the_same_loss(small, content, monkeypatch, path):
    """Only the hardware is pretended, and the size at which a product counts as large."""
    monkeypatch.setattr(precision, "has_bfloat16", lambda _: True)
    monkeypatch.setattr(precision, "_LARGE_PRODUCT", 0)
    if path == "a GPU's autocast":
        monkeypatch.setattr(precision, "_PRODUCTS_ONLY", ())

    def losses():
        curves = [
            train_generator(small, content, *generator_settings(small, content, changes), 0)[1]
            for changes in GENERATORS[:2]
        ]
        for changes in RANKERS:
            settings = RankerSettings(**TINY_RANKER | {"max_epochs": 1} | changes)
            curves.append(train_ranker(small, settings, 0, content.vectors)[1])
        return np.array([curve[0].train_loss for curve in curves])

    with precision.allowing_bfloat16(False):
        exact = losses()
    mixed = losses()
    assert (mixed != exact).all()
    np.testing.assert_allclose(mixed, exact, rtol=0.02)


def test_asking_for_a_missing_gpu_names_the_setting(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(chronorec.ChronoRecError, match=r"compute\.device"):
        choose_device("cuda")
