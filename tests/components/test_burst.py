import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronorec.dte import Bursts


def test_eq_9_by_hand():
    """At noon: 1, 3 and then 6 events. The next noon reads 6 against a mean of 2."""
    noon = 20_000 * 24 + 12
    hours = np.repeat([noon, noon + 24, noon + 48], [1, 3, 6])
    bursts = Bursts.count(np.ones_like(hours), hours)
    found = bursts.at(np.array(1), noon + np.array([24, 48, 72, 73, 96]))
    assert found.tolist() == pytest.approx([0, math.log(3), math.log(3), 0, 0], abs=1e-5)


def test_bursts_take_room_only_where_there_is_one():
    entity = np.concatenate([np.arange(1, 5_000_001, 50), [5_000_000] * 3])
    hour = np.concatenate([np.zeros(100_000, dtype=np.int64), [0, 24, 24]]) + 480_000
    bursts = Bursts.count(entity, hour)
    assert len(bursts.keys) == 2
    assert bursts.at(np.array([5_000_000]), np.array([480_048])) == pytest.approx(math.log(2))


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
