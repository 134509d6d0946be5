import math

import numpy as np
import pytest
import torch
from chronorec.components.ranker.attention import LastRowBlock
from chronorec.components.ranker.burst import Bursts
from chronorec.components.ranker.dte import MacroTemporal, MicroSequential
from hypothesis import given
from hypothesis import strategies as st


def full_attention(block, micro, inputs, times):
    """Eq. 2 and 12 as written, on one sequence without padding: every row, every projection."""
    length, width = inputs.shape
    query, key, value = (
        project(inputs).view(length, block.heads, -1).transpose(0, 1)
        for project in (block.query, block.key, block.value)
    )
    place = torch.arange(length)
    scores = query @ key.mT / math.sqrt(width / block.heads)
    scores = scores + micro((times[:, None] - times).abs(), (place[:, None] - place).abs())
    weights = scores.masked_fill(place[:, None] < place, -torch.inf).softmax(2)
    return block.finish(inputs, (weights @ value).transpose(0, 1).flatten(1))


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    st.integers(1, 3),
    st.sampled_from([1, 2, 4]),
    st.integers(0, 10**6),
)
def test_the_last_row_equals_full_attention_with_gradients(lengths, n_candidates, heads, seed):
    torch.manual_seed(seed)
    batch, longest = len(lengths), max(lengths)
    block, micro = LastRowBlock(8, heads).double(), MicroSequential(40).double()
    events, direction, signal = (
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in ((batch, longest, 8), (8,), (batch, n_candidates, longest))
    )
    times = (torch.rand(batch, longest).double() * 30).cumsum(1)
    places_back = torch.arange(longest).flip(0)
    padding = places_back >= torch.tensor(lengths)[:, None]
    bias = micro(times[:, -1:] - times, places_back).masked_fill(padding, -torch.inf)
    fast = block(events, direction, signal, bias)

    slow = torch.empty_like(fast)
    for row, n in enumerate(lengths):
        for candidate in range(n_candidates):
            inputs = events[row, -n:] + signal[row, candidate, -n:, None] * direction
            slow[row, candidate] = full_attention(block, micro, inputs, times[row, -n:])[-1]
    torch.testing.assert_close(fast, slow, atol=1e-10, rtol=0)
    free, probe = (
        [events, direction, signal, *block.parameters(), *micro.parameters()],
        torch.randn_like(fast),
    )
    gradients = [torch.autograd.grad((output * probe).sum(), free) for output in (fast, slow)]
    torch.testing.assert_close(*gradients, atol=1e-9, rtol=0)


def test_eq_4_by_hand():
    macro = MacroTemporal(width=4, half_life_seconds=100)
    age, hour, weekday = torch.tensor([[200.0]]), torch.tensor([[18.0]]), torch.tensor([[1.0]])
    signal = macro(
        torch.tensor([[0.4, 0.3, 0.2, 0.1]]), age, hour, weekday, torch.tensor([[[2.0]]])
    )
    assert signal.item() == pytest.approx(0.4 * 0.25 - 0.3 + 0.2 * 0.781831 + 0.1 * 2, abs=1e-6)


def test_eq_10_by_hand():
    bias = MicroSequential(threshold_seconds=60)(torch.tensor([60.0, 50, 1e6]), torch.tensor(3))
    assert bias.tolist() == pytest.approx([-0.1 * 0.5 * 3, -0.1 * 0.731059 * 3, 0], abs=1e-6)


def slow_burst(events, entity, hour):
    """Eq. 9, counted afresh for one entity and hour."""
    first = min(at for _, at in events)
    earlier = [hour - 24 * days for days in range(2, 32) if hour - 24 * days >= first]
    usual = np.mean([events.count((entity, at)) for at in earlier]) if earlier else 0
    if entity == 0 or usual == 0:
        return 0
    return math.log(1 + max(0, (events.count((entity, hour - 24)) - usual) / (usual + 1e-6)))


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 45), st.sampled_from([0, 23])),
        min_size=10,
        max_size=80,
    )
)
def test_bursts_equal_counting_afresh(drawn):
    events = [(entity, (20_000 + day) * 24 + hour) for entity, day, hour in drawn]
    bursts = Bursts.count(*np.array(events).T)
    hours = [(20_000 + day) * 24 + hour for day in range(48) for hour in (0, 23)]
    expected = [[slow_burst(events, entity, hour) for hour in hours] for entity in range(4)]
    np.testing.assert_allclose(
        bursts.at(np.arange(4)[:, None], np.array(hours)), expected, atol=1e-5
    )
