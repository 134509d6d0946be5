import gzip

import polars as pl
import pytest
from chronorec.components.answering.request import Request
from chronorec.components.data.columns import describe_catalog, find_column
from chronorec.components.data.ingest import ingest
from chronorec.components.data.reading.table import Table
from chronorec.components.data.settings import DataSettings
from support import COLUMNS

from chronorec import ChronoRecError

HEADER = "user_id,item_id,timestamp,label\n"
CLEAN = HEADER + "007,85123A,1700000000,1\n7,é,1700000060,0\n9223372036854775807,#1,1700000120,1\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="events.csv", catalog=None, **data):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        if catalog:
            (tmp_path / "items.csv").write_text(catalog)
            data |= {"items": "items.csv", "text_cols": ["title"]}
        data = COLUMNS | {"label_col": "label"} | data
        return ingest(DataSettings(events=[name], **data), tmp_path)

    return read


def test_ids_stay_exact(read):
    events = read(CLEAN).events
    assert events["user_id"].to_list() == ["007", "7", "9223372036854775807"]
    assert events["item_id"].to_list() == ["85123A", "é", "#1"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n7,", "\n\n7.0,") + "\n,,,\n",
        "Export of March\n\n" + CLEAN,
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",false\n"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    assert read(content).events.equals(read(CLEAN).events)


def test_gzip_and_odd_file_names(read):
    found = read(gzip.compress(CLEAN.encode()), name="log [1].csv.gz")
    assert found.events.equals(read(CLEAN).events)


def test_parquet_with_float_ids_matches_csv(read, tmp_path):
    columns = {"user_id": [17850.0, None], "item_id": [5, 6], "timestamp": [1700000000] * 2}
    pl.DataFrame(columns).write_parquet(tmp_path / "e.parquet")
    log = ingest(DataSettings(events=["e.parquet"], **COLUMNS), tmp_path)
    assert log.events.rows() == [("17850", "5", 1_700_000_000_000_000, 1)]
    assert log.left_out == {"no user": 1}


def test_rows_that_are_left_out_are_counted(read):
    extra = "NULL,b,1700000000,1\n,a,1700000000,1\nu,,1700000000,1\n"
    extra += "u,a,,1\nu,a,1700000000,\n7,é,1700000060,0\n"
    log = read(CLEAN + extra)
    assert len(log.events) == 3
    assert log.left_out == {"no user": 2, "no item": 1, "no time": 1, "no label": 1, "duplicate": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN + "u,a,03/04/2024,1\n",
            r"events.csv, line 5, column 'timestamp': '03/04/2024'.*--day-first",
        ),
        (CLEAN + "u,a,1700000000,5\n", r"line 5, column 'label': '5' is not a label"),
        (CLEAN + "1.23457E+18,a,1700000000,1\n", "lost digits"),
        (CLEAN.replace("user_id", "who"), "no column 'user_id'. Its columns are who, item_id"),
        (CLEAN.encode("latin-1"), "--encoding"),
        (CLEAN.replace(",0\n", ",1\n"), "Every label"),
        (CLEAN + "u,a,b,1700000000,1\n" + "u,c,1700000001,1\n", "cannot be read"),
        (CLEAN * 2 + CLEAN.replace("\n", ",more\n"), "line 9 cannot be read: it has more"),
        (HEADER, "no data rows"),
        ("", "no data rows"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(read, content, message):
    with pytest.raises(ChronoRecError, match=message):
        read(content)


def test_context_values_are_spelled_as_in_a_request(read):
    log = read(
        "user_id,item_id,timestamp,label,app\nu,a,1700000000,1,TRUE\nu,a,1700000001,0,2.0\n",
        context_cols=["app"],
    )
    requests = [Request(context={"app": value}) for value in (True, 2)]
    assert log.events["context:app"].to_list() == [one.context["app"] for one in requests]


def test_another_encoding_is_a_setting(read):
    assert read(CLEAN.encode("latin-1"), encoding="latin-1").events.equals(read(CLEAN).events)


def test_ties_are_shuffled_the_same_whatever_the_file_order(read):
    rows = [f"u,{item:03},1700000000,{item % 2}\n" for item in range(60)]
    forward, backward = (read(HEADER + "".join(order)).events for order in (rows, rows[::-1]))
    assert forward.equals(backward)
    assert not forward["item_id"].is_sorted()
    assert read(HEADER + "".join(rows), tie_order="file").events["item_id"].is_sorted()


def test_a_catalogue_must_match_and_not_contradict_itself(read):
    same_twice = read(CLEAN, catalog='item_id,title\né,"Tea, ""green"""\né,"Tea, ""green"""\n')
    assert same_twice.catalog["text"].to_list() == ['Tea, "green"']
    assert same_twice.summary()["items_not_in_catalog"] == 2
    with pytest.raises(ChronoRecError, match=r"line 3.*twice"):
        read(CLEAN, catalog="item_id,title\né,Tea\né,Coffee\n")
    with pytest.raises(ChronoRecError, match="share no item id"):
        read(CLEAN, catalog="item_id,title\nother,Tea\n")


def test_columns_are_recognised_and_doubt_is_not_guessed(tmp_path):
    def table(*names):
        return Table(tmp_path, pl.DataFrame({name: [1] for name in names}))

    assert find_column(table("userId", "movieId"), "item") == "movieId"
    assert find_column(table("date", "time_ms"), "time") == "time_ms"
    assert find_column(table("rating"), "label") is None
    with pytest.raises(ChronoRecError, match="--time-col"):
        find_column(table("Date", "Time"), "time")


def test_catalogue_columns_are_told_apart(tmp_path):
    rows = {
        "id": ["a", "b", "c", "d"],
        "blurb": ["very good tea", "strong dark coffee", "cold milk", "sweet juice"],
        "Title": ["Tea", "Coffee", "Milk", "Juice"],
        "kind": ["hot", "hot", "cold", "cold"],
        "price": ["1.5", "2", "3", "4"],
        "image": [f"https://shop.example/{n}.png" for n in range(4)],
    }
    found = describe_catalog(Table(tmp_path, pl.DataFrame(rows)), "id")
    assert found == (["Title", "blurb"], ["kind", "price"])
