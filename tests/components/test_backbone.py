"""Every encoding's fast form against full attention."""

import pytest
import torch
from chronorec.components.data.times import HOUR, SECOND
from chronorec.components.ranker.backbone import Backbone, Start
from chronorec.components.ranker.history import History
from chronorec.components.ranker.timeline import Timeline
from chronorec.flows.presets import PRESETS
from hypothesis import given, settings
from hypothesis import strategies as st

VARIANTS = PRESETS["dte"].variants()


@pytest.fixture(autouse=True, scope="module")
def in_double_precision():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("name", VARIANTS)
@settings(max_examples=12)
@given(
    lengths=st.lists(st.integers(1, 9), min_size=1, max_size=4),
    n_candidates=st.integers(1, 6),
    heads=st.sampled_from([1, 2, 4]),
    blocks=st.sampled_from([1, 1, 2]),
    seed=st.integers(0, 10**6),
)
def test_a_padded_shared_last_row_equals_full_attention_with_gradients(
    name, lengths, n_candidates, heads, blocks, seed
):
    torch.manual_seed(seed)
    shape = {"width": 8, "heads": heads, "blocks": blocks}
    backbone = Backbone(VARIANTS[name].model_copy(update=shape), Start(100, 40))
    with torch.no_grad():
        for table in (p for p in backbone.encoding.parameters() if p.ndim == 2):
            table.normal_()
    batch, longest = len(lengths), max(lengths)
    events = torch.randn(batch, longest, 8, requires_grad=True)
    gaps = torch.randint(60, (batch, longest)) ** torch.randint(1, 4, (batch, longest))
    time = (1_700_000_000 + gaps.cumsum(1)) * SECOND
    now = time[:, -1] + 30 * SECOND
    real = torch.arange(longest).flip(0) < torch.tensor(lengths)[:, None]
    burst = torch.rand(batch, n_candidates, longest) * (torch.rand(batch, n_candidates, 1) < 0.5)
    time = torch.where(real, time, now[:, None])
    fast = backbone(History(events), Timeline(time, time // HOUR, real, now, burst))
    fast = fast.expand(-1, n_candidates, -1)

    # One history and one candidate at a time, with no padding.
    slow = torch.empty(fast.shape)
    for row, n in enumerate(lengths):
        own = (row, None, slice(-n, None))
        for candidate in range(n_candidates):
            bursts = burst[row, candidate, None, None, -n:]
            alone = Timeline(time[own], time[own] // HOUR, real[own], now[row, None], bursts)
            slow[row, candidate] = backbone.full(events[own], alone)[0][0, 0]
    torch.testing.assert_close(fast, slow, atol=1e-10, rtol=0)
    free, probe = [events, *backbone.parameters()], torch.randn(fast.shape)
    gradients = [torch.autograd.grad((output * probe).sum(), free) for output in (fast, slow)]
    torch.testing.assert_close(*gradients, atol=1e-9, rtol=0)


@pytest.mark.parametrize("length", [1, 7, 2000])
def test_a_historys_readings_give_its_table_the_plain_gradient(length):
    torch.manual_seed(0)
    table, place = torch.randn(11, 4, requires_grad=True), torch.randint(11, (5, length))
    queries = torch.randn(5, 3, 4, requires_grad=True)
    history, events = History(table, place), table[place]
    fast = history.pooled(history.dotted(queries).sin()) * history.newest() + history.vectors.sum()
    slow = (queries @ events.mT).sin() @ events * events[:, -1:] + events.sum()
    gradients = [torch.autograd.grad(one.square().sum(), [table, queries]) for one in (fast, slow)]
    torch.testing.assert_close(*gradients)
