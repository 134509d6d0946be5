import numpy as np
import polars as pl
import pytest
from chronorec.components.data.times import SECOND
from chronorec.components.data.vocabulary import Vocabulary
from support import make_dataset

from chronorec import ChronoRecError

START = 1_700_000_000


def daily_log(days=50, a_day=20):
    random, size = np.random.default_rng(0), days * a_day
    times = START + np.arange(days).repeat(a_day) * 86_400
    users = random.integers(30, size=size)
    return pl.DataFrame({"user_id": users, "item_id": np.arange(size) % 97, "timestamp": times})


def test_the_windows_are_80_10_10(dataset):
    time, info = dataset.events.time, dataset.info
    assert (time < info.validation_start).mean() == pytest.approx(0.8, abs=0.002)
    assert (time < info.test_start).mean() == pytest.approx(0.9, abs=0.002)


def test_each_event_keeps_its_user_and_item(tmp_path):
    """Listed items come first, by id, and the others in order of arrival."""
    log = daily_log().with_columns(pl.col("timestamp") + pl.int_range(pl.len()))
    catalog = pl.DataFrame({"item_id": [500, 7, 30]})
    data = make_dataset(tmp_path, log, catalog, recommend_unlisted=True)
    unlisted = [str(item) for item in range(97) if item not in (7, 30)]
    assert data.items["item_id"].to_list() == ["30", "500", "7", *unlisted]
    named = data.table.select("user_id", data.items["item_id"][data.table["item"]], "time")
    given = log.select(pl.col("user_id", "item_id").cast(str), pl.col("timestamp") * SECOND)
    assert named.rows() == given.sort("user_id", "timestamp").rows()


def test_a_cutoff_never_cuts_a_timestamp(tmp_path):
    data = make_dataset(tmp_path, daily_log(), split={"test_share": 0.111})
    assert len(data.before(data.info.test_start).table) == 880


def test_cutoffs_can_be_pinned(tmp_path):
    pinned = {"validation_start": START + 30 * 86_400, "test_start": "2023-12-25"}
    info = make_dataset(tmp_path, daily_log(), split=pinned, timezone="Asia/Tokyo").info
    assert info.validation_start == (START + 30 * 86_400) * SECOND
    assert info.test_start == 1_703_430_000 * SECOND


def test_too_little_data_says_how_much_is_needed(tmp_path):
    with pytest.raises(ChronoRecError, match="training window needs 100"):
        make_dataset(tmp_path, daily_log(days=10, a_day=10))


def test_later_items_do_not_renumber_earlier_ones(tmp_path):
    pinned = {"validation_start": START + 30 * 86_400, "test_start": START + 40 * 86_400}
    log = daily_log()
    late = pl.DataFrame({"user_id": [-1], "item_id": [-1], "timestamp": [START + 45 * 86_400]})
    one, other = (
        make_dataset(tmp_path, rows, split=pinned) for rows in (log, pl.concat([log, late]))
    )
    one, other = one.before(one.info.test_start), other.before(other.info.test_start)
    assert one.table.equals(other.table)
    assert one.items.equals(other.items)


@pytest.mark.parametrize("same_time", [False, True])
def test_histories_hold_exactly_the_users_past(dataset, same_time):
    queries, user, time = dataset.queries(same_time=same_time), dataset.user, dataset.events.time
    rows = np.arange(len(time))
    for row in rows[::97]:
        earlier = (rows < row) if same_time else (time < time[row])
        expected = np.flatnonzero((user == user[row]) & earlier)
        assert list(range(queries.start[row], queries.end[row])) == expected.tolist()


def test_positives_and_latest_agree_with_slicing(dataset):
    everything = dataset.queries(same_time=True)[np.arange(0, len(dataset.table), 53)]
    events, real = everything.positives(100).latest(5)
    for row, (start, end) in enumerate(zip(everything.start, everything.end, strict=True)):
        past = dataset.events[np.arange(start, end)]
        expected = past.item[(past.label == 1) & (past.item < 100)][-5:]
        assert events.item[row][real[row]].tolist() == expected.tolist()
        assert real[row].tolist() == sorted(real[row])


def test_a_vocabulary_bins_quantities_and_keeps_categories():
    numbers = [str(value) for value in range(100)] * 2
    price, shop = (Vocabulary.fit(pl.Series(name, numbers)) for name in ("price", "shop_id"))
    assert price.encode(pl.Series(["0", "1", "1e9", None, "x"])).tolist() == [1, 1, 32, 0, 0]
    assert shop.encode(pl.Series(["0", "1", "1e9", None])).tolist() == [1, 2, 0, 0]
    assert (price.size, shop.size) == (33, 101)
