"""The paper's equations and its baseline encodings, against values worked out by hand."""

import math
import re
from datetime import UTC, datetime

import pytest
import torch
from chronorec.components.ranker import baseline_encodings
from chronorec.components.ranker.attention import Block
from chronorec.components.ranker.backbone import Start, make_encoding
from chronorec.components.ranker.encoding import TimeEncoding
from chronorec.flows.presets import PRESETS
from support import REPOSITORY

from chronorec.dte import Dte, MacroTemporal, MicroSequential, Timeline

TUESDAY_18 = int(datetime(2026, 1, 6, 18, tzinfo=UTC).timestamp())


def timeline(seconds, after=200, **more):
    times = TUESDAY_18 + torch.tensor([seconds])
    return Timeline.of(times, times[:, -1] + after, **more)


@torch.no_grad()
def fill(parameter, values):
    parameter.copy_(torch.as_tensor(values))


def assert_close(found, expected):
    torch.testing.assert_close(found, torch.tensor(expected).to(found), atol=2e-6, rtol=0)


def plain_block():
    """One head of width 4, whose projections change nothing."""
    block = Block(width=4, heads=1)
    for layer in (block.query, block.key, block.value, block.merge):
        fill(layer.weight, torch.eye(4))
    fill(block.query.bias, 0)
    return block


INPUTS = torch.tensor([[[2.0, 0, 0, 0], [0, 2, 0, 0], [1, 2, 0, 0]]])


def softmax(*scores):
    return [math.exp(score) / sum(map(math.exp, scores)) for score in scores]


def test_eq_2_scales_the_scores_and_hides_later_events():
    weights = plain_block()(INPUTS, TimeEncoding(), timeline([0, 1, 2]), rows=3)[1]
    assert_close(weights[0, 0], [[1, 0, 0], [*softmax(0, 2), 0], softmax(1, 2, 2.5)])


def test_eq_3_adds_the_signal_along_one_direction():
    macro = MacroTemporal(4, half_life_seconds=100, without=["periodicity", "burst"])
    fill(macro.direction, [4, 0, -8, 0])
    assert_close(
        macro(torch.ones(1, 2, 4), timeline([-100, 0]))[0], [[1.5, 1, 0, 1], [2, 1, -1, 1]]
    )


def test_eq_4_mixes_the_four_signals():
    macro, line = (
        MacroTemporal(4, half_life_seconds=100),
        timeline([0], burst=torch.tensor([[2.0]])),
    )
    signal = macro.strength(torch.tensor([[0.4, 0.3, 0.2, 0.1]]), line)
    assert_close(signal, [[[0.4 * 0.25 - 0.3 + 0.2 * 0.781831 + 0.1 * 2]]])


def test_eq_5_is_a_softmax_of_the_mean_of_the_real_events():
    macro = MacroTemporal(16)
    for layer in macro.gate[1::2]:
        fill(layer.weight, torch.eye(*layer.weight.shape))
        fill(layer.bias, 0)
    events = torch.zeros(1, 3, 16)
    events[0, :, :3] = torch.tensor([[9.0, 9, 9], [2, 0, -4], [0, 4, 0]])
    mixture = macro.mixture(events, torch.tensor([[False, True, True]]))
    assert_close(mixture[0], softmax(1, 2, 0, 0))


@pytest.mark.parametrize(
    ("primitive", "timezone", "expected"),
    [
        (0, "UTC", [2 ** -(54 / 12), 2 ** -(12 / 12)]),  # Eq. 6: 54 and 12 hours old
        (1, "UTC", [0, -1]),  # Eq. 7: 00:00 and 18:00
        (1, "Asia/Shanghai", [math.sqrt(3) / 2, 0.5]),  # 08:00 and 02:00
        (2, "UTC", [0, 0.781831]),  # Eq. 8: Monday and Tuesday
        (2, "Asia/Shanghai", [0, 0.974928]),  # Monday and Wednesday
    ],
)
def test_eq_6_to_8(primitive, timezone, expected):
    line = timeline([-42 * 3600, 0], after=12 * 3600, timezone=timezone)
    macro = MacroTemporal(4, half_life_seconds=12 * 3600)
    assert_close(macro.strength(torch.eye(4)[None, primitive], line)[0, 0], expected)


def test_eq_10_and_11_gate_the_order_bias():
    bias = MicroSequential(threshold_seconds=60)(torch.tensor([60.0, 50, 1e6]), torch.tensor(3))
    assert_close(bias, [-0.1 * 0.5 * 3, -0.1 * 0.731059 * 3, 0])


def test_eq_12_adds_the_bias_to_the_scores():
    weights = plain_block()(INPUTS, Dte(4, threshold_seconds=60), timeline([0, 10, 60]), rows=1)[1]
    assert_close(weights[0, 0, 0], softmax(1 - 0.1 * 0.5 * 2, 2 - 0.1 * 0.731059, 2.5))


def test_old_events_keep_their_gap_to_the_second():
    assert timeline([-(10**9), -(10**9) + 1, 0]).seconds_apart(3)[0, 1, 0] == 1
    with pytest.raises(ValueError, match="float32"):
        Timeline.of(torch.tensor([[1.7e9]]), torch.tensor([TUESDAY_18]))


def test_each_ablation_removes_its_own_part():
    line, events = timeline([-86_400, 0], burst=torch.ones(1, 2)), torch.zeros(1, 2, 16)
    assert Dte(16, without=["macro"]).signal(events, line) is None
    assert Dte(16, without=["micro"]).bias(line, 1) == 0
    assert_close(Dte(16, without=["soft_gate"]).bias(line, 1).flatten(), [-0.1, 0])
    assert_close(Dte(16).bias(line, 1).flatten(), [0, 0])
    newest = {"recency": [2 ** (-200 / 86_400)], "periodicity": [-1, 0.781831], "burst": [1]}
    for part in newest:
        dte = Dte(16, without=[part])
        for parameter in dte.macro.gate.parameters():
            fill(parameter, 0)
        left = [value for name, values in newest.items() if name != part for value in values]
        assert_close(dte.signal(events, line).strength[0, 0, -1], sum(left) / len(left))


def test_sinusoids_count_back_from_the_newest_event():
    waves = 2 * baseline_encodings.Sinusoidal().inputs(torch.zeros(1, 2, 4), timeline([0, 9]))[0]
    assert_close(waves, [[math.sin(1), math.cos(1), math.sin(0.01), math.cos(0.01)], [0, 1, 0, 1]])


def test_rope_scores_by_the_cosine_of_the_distance():
    same = torch.tensor([2.0, 0, 0, 2]).expand(1, 3, 4)
    weights = plain_block()(same, baseline_encodings.Rope(), timeline([0, 1, 2]), rows=3)[1][0, 0]
    scores = [2 * math.cos(apart) + 2 * math.cos(apart / 100) for apart in (2, 1, 0)]
    assert_close(weights[1:], [[*softmax(*scores[1:]), 0], softmax(*scores)])


def test_alibi_halves_its_slope_with_each_of_eight_heads():
    bias = baseline_encodings.Alibi(8).bias(timeline([0, 5, 6]), rows=1)
    assert_close(bias[[0, 1, 7], 0], [[-1, -0.5, 0], [-0.5, -0.25, 0], [-2 / 256, -1 / 256, 0]])


def test_bst_embeds_the_age_and_joins_alibi():
    both, line = baseline_encodings.BstAlibi(width=1, heads=8), timeline([-86_400, -60, 0], after=0)
    fill(both.bst.ages.weight, torch.arange(150)[:, None])
    # 7.5 ln(1 + seconds)
    assert both.inputs(torch.ones(1, 3, 1), line).flatten().tolist() == [1 + 85, 1 + 30, 1]
    assert torch.equal(both.bias(line, 3), baseline_encodings.Alibi(8).bias(line, 3))


def test_tisasrec_counts_intervals_in_the_shortest_and_adds_them_to_keys_and_values():
    encoding = baseline_encodings.TiSasRec(4)
    fill(encoding.table.weight[:, 0], torch.arange(5120))
    line = timeline([1, -(10**6), 0, 0, 20, 70], real=torch.arange(6)[None] > 0)
    assert encoding.intervals(line, 1)[0, 0, 1:, 0].tolist() == [5119, 3, 3, 2, 0]

    block, attended = plain_block(), []
    block.merge.register_forward_pre_hook(lambda _, inputs: attended.append(inputs[0]))
    weights = block(INPUTS, encoding, timeline([0, 20, 30]), rows=1)[1]
    expected = softmax(1 + 3 / 2, 2 + 1 / 2, 2.5)
    assert_close(weights[0, 0, 0], expected)
    assert_close(attended[0][0, 0, 0], expected[0] * 5 + expected[1] * 1 + expected[2] * 1)


def test_rab_adds_a_bias_for_the_place_and_one_for_the_time():
    rab = baseline_encodings.Rab(heads=2)
    fill(rab.by_place[:, 1], torch.arange(12))
    fill(rab.by_time[:, 1], 100 * torch.arange(20))
    # 2 ln(1 + places), and ln(1 + seconds)
    assert rab.bias(timeline([-3600, -60, 0]), 1)[0, :, 0].tolist() == [[0, 0, 0], [802, 401, 0]]


def test_added_parameters_are_those_of_table_4():
    variants = PRESETS["dte"].variants()
    # The paper counts 238 for DTE: 172 in the gate, 64 in the direction and two of three scalars.
    expected = {"paper-dte": 239, "bst": 9600, "tisasrec": 327_680, "rab": 256, "rope": 0}
    for name, count in expected.items():
        assert sum(p.numel() for p in make_encoding(variants[name], Start()).parameters()) == count


def test_the_example_in_the_docs_trains_and_masks():
    page = (REPOSITORY / "docs" / "dte-modules.md").read_text()
    example = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), example)
    model, items, line = example["model"].eval(), example["items"], example["timeline"]
    assert all(p.grad.isfinite().all() and p.grad.any() for p in model.dte.parameters())
    with torch.no_grad():
        before, padded = model(items, line), model(items.masked_fill(~line.real, 7), line)
    assert before.isfinite().all()
    torch.testing.assert_close(before[line.real], padded[line.real])
    assert (model.dte.attention_mask(line).exp().triu(1) == 0).all()
