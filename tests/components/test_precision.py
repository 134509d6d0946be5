"""bfloat16 on a CPU. Where the hardware lacks it, these tests emulate it."""

import numpy as np
import pytest
import torch
from chronorec.components.codebook.settings import EmbedSettings
from chronorec.components.content.text import embed_texts
from chronorec.components.training import precision
from chronorec.components.training.layers import dropout
from chronorec.components.training.precision import allowing_bfloat16, mixed_precision, product

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def capable(monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda _: True)


@pytest.mark.parametrize(("rows", "width", "outputs"), [((67, 9), 70, 131), ((512,), 128, 64)])
def test_a_large_product_and_its_gradients_are_close_to_float32(rows, width, outputs):
    torch.manual_seed(0)
    shapes = (*rows, width), (outputs, width), (outputs,)
    free = [torch.randn(shape, requires_grad=True) for shape in shapes]
    probe = torch.randn(*rows, outputs)

    def results():
        result = product(*free)
        return result.detach(), *torch.autograd.grad(result, free, probe)

    exact = results()
    with mixed_precision(CPU):
        mixed = results()
    with allowing_bfloat16(False), mixed_precision(CPU):
        torch.testing.assert_close(results(), exact, atol=0, rtol=0)
    assert not torch.equal(mixed[0], exact[0])
    for ours, reference in zip(mixed, exact, strict=True):
        assert ours.dtype == torch.float32
        assert (ours - reference).norm() < 0.005 * reference.norm()


def test_text_vectors_hardly_move(dataset, tmp_path):
    texts = dataset.items["text"].head(10)
    mixed = embed_texts(texts, EmbedSettings().model, tmp_path / "mixed")[0]
    with allowing_bfloat16(False):
        exact = embed_texts(texts, EmbedSettings().model, tmp_path / "exact")[0]
    assert mixed.dtype == np.float32
    assert not np.array_equal(mixed, exact)
    assert (mixed * exact).sum(1).min() > 0.9999


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_hides_its_share_of_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = dropout(torch.ones(50_001, 12), rate)
    np.testing.assert_allclose((dropped == 0).float().mean(0), rate, atol=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
