"""Files as they come: their formats, their limits, and what is chosen from them."""

import csv
import gzip
import json

import numpy as np
import polars as pl
import pytest
from chronorec.components.answering.request import parse_id
from chronorec.components.codebook.settings import EmbedSettings
from chronorec.components.content.items import describe_items
from chronorec.components.data.choosing import choose_settings
from chronorec.components.data.findings import findings_on
from chronorec.components.data.ingest import ingest
from chronorec.components.data.reading import limits
from chronorec.components.data.reading.sources import event_files
from chronorec.components.data.settings import DataSettings
from chronorec.components.data.vocabulary import Vocabulary
from hypothesis import given
from hypothesis import strategies as st
from support import SIMULATION, make_dataset

import chronorec
from chronorec import ChronoRecError

T = 1_700_000_000
HEADER = "user_id,item_id,timestamp\n"
CLEAN = HEADER + f"007,85123A,{T}\n17850,b,{T + 60}\n"
SHOP = """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
1,85123A,WHITE HEART,6,13/12/2010 08:26,2.55,17850.0
1,POST,POSTAGE,1,13/12/2010 08:26,18,17850.0
2,85123A,WHITE HEART,"1,200",14/12/2010 09:00,2.1,13047
C3,85123A,WHITE HEART,-6,15/12/2010 09:00,2.55,17850
4,85123a,WHITE HEART,2,01/01/2011 10:00,5,
4,22423,CAKE STAND,1,01/01/2011 10:00,12.75,
5,22423,CAKE STAND,1,02/01/2011 10:00,10.95,13047
5,22423,CAKE STAND,1,02/01/2011 10:00,10.95,13047
6,85123A,damaged,-3,03/01/2011 10:00,0,
"""


@pytest.fixture
def read(tmp_path):
    def read(files, **given):
        """The first file holds the events, and a second the catalogue."""
        for name, content in files.items():
            content = content if isinstance(content, bytes) else content.encode()
            (tmp_path / name).write_bytes(content)
        events, *items = files
        given = {"events": [events]} | ({"items": items[0]} if items else {}) | given
        chosen, read.columns = choose_settings(given, tmp_path)
        read.settings = DataSettings(**chosen)
        return ingest(read.settings, tmp_path)

    return read


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


ROWS = [
    {"user_id": "007", "item_id": "85123A", "timestamp": T},
    {"timestamp": "2023-11-14T22:14:20Z", "item_id": "b", "user_id": 17850.0, "more": {"x": [1]}},
]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("e.jsonl", "\ufeff" + lines(ROWS).replace("\n", "\r\n\r\n"), {}),
        ("e.json.gz", gzip.compress(lines(ROWS).encode()), {}),
        ("e.json", json.dumps(ROWS, indent=2), {}),
        ("e.csv", "Export of March,,\n,,\n" + CLEAN, {}),
        ("e.csv", CLEAN.replace("\n17850", "\n  \n17850"), {}),
        ("e.csv", CLEAN.replace("user_id,item_id", "User ID,ITEM_ID"), {}),
        ("e.csv", CLEAN.removeprefix(HEADER), {"header": ["user", "item", "time"]}),
        (
            "e.inter",
            CLEAN.replace("_id", "_id:token").replace("mp", "mp:float").replace(",", "\t"),
            {},
        ),
        ("ratings.dat", f"007::85123A::5::{T}\n17850::b::3::{T + 60}\n", {}),
        ("u.data", f"007\t85123A\t5\t{T}\n17850\tb\t3\t{T + 60}\n", {}),
    ],
)
def test_each_format_reads_as_the_clean_csv(read, name, content, options):
    assert read({name: content}, **options).events.equals(read({"clean.csv": CLEAN}).events)


def test_a_folder_may_have_subfolders_and_other_spellings_of_a_column(read, tmp_path):
    for name, content in (
        ("a/1.csv", CLEAN),
        ("b/2.jsonl", lines([{"UserID": 1, "ItemID": 2, "Timestamp": T}])),
        ("_tmp/3.csv", "x"),
    ):
        (tmp_path / "log" / name).parent.mkdir(parents=True)
        (tmp_path / "log" / name).write_text(content)
    assert len(read({"unused.csv": ""}, events=["log"]).events) == 3
    (tmp_path / "log/top.csv").write_text(CLEAN)
    assert event_files([tmp_path / "log"], tmp_path / "log/a") == [tmp_path / "log/top.csv"]


ids = st.one_of(
    st.integers(0, 10**19).map(str),
    st.from_regex(r"0\d{1,4}|\d{1,5}[A-Ca-c]|\d\.\d[1-9]", fullmatch=True),
    st.text("ab ,;\"'\n#é語", min_size=1).map(lambda text: f"x{text}y"),
)


@given(st.lists(ids, min_size=1, max_size=6), st.sampled_from(["csv", "jsonl", "parquet"]))
def test_ids_stay_exact_in_every_format(tmp_path_factory, users, kind):
    folder = tmp_path_factory.mktemp("ids")
    rows = [{"user": user, "item": user, "time": T + n} for n, user in enumerate(users)]
    # As a spreadsheet, or JSON, gives a whole number.
    for row in rows:
        if row["user"].isascii() and row["user"].isdecimal() and row["user"][0] != "0":
            row["item"] = int(row["user"]) if kind == "jsonl" else f"{row['user']}.0"
    with (folder / "e.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([rows[0], *(row.values() for row in rows)])
    (folder / "e.jsonl").write_text(lines(rows))
    if kind == "parquet":
        pl.DataFrame(rows).write_parquet(folder / "e.parquet")
    settings = DataSettings(events=[f"e.{kind}"], user_col="user", item_col="item", time_col="time")
    events = ingest(settings, folder).events
    assert events["user_id"].to_list() == events["item_id"].to_list() == users
    assert [parse_id(row["item"]) for row in rows] == users


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "e.csv",
            f'Title\n\n{HEADER}a,"b\nc",{T}\n\nd,e,soon\n',
            "line 7, column 'timestamp': 'soon'",
        ),
        ("e.csv", CLEAN + "a,b\n" + f"c,d,{T}\n", "line 4 cannot be read: it has fewer"),
        ("e.csv", CLEAN + f"a,b,{T}\r\n" + f"c,d,{T}\n", "LF and CRLF"),
        ("e.csv", HEADER + "a,b,01/02/2024\n", "line 2.*--day-first or --month-first"),
        ("e.csv", CLEAN + f"{'x' * 5000},b,{T}\n", "line 4.*longer than 2,048 bytes"),
        ("e.csv", CLEAN + "x" * 2_100_000, "line of more than 2,000,000 bytes"),
        ("e.csv", CLEAN.removeprefix(HEADER), "no header, all with --header"),
        (
            "e.jsonl",
            "\n" + lines([*ROWS, ROWS[0] | {"timestamp": "x"}]),
            "line 4, column 'timestamp'",
        ),
        ("e.jsonl", lines(ROWS) + '\n{"user_id": 1,\n', "line 4 is not a JSON object"),
        ("e.jsonl", lines([{"user_id": "x" * (40 << 20)}]), "line of more than 16,777,216 bytes"),
        ("e.jsonl", '{"user_id": "é"}\n'.encode("latin-1"), "not utf-8 text"),
        ("e.csv.gz", gzip.compress(CLEAN.encode())[:-6], "not a whole gzip file"),
        ("e.xlsx", "PK", "Save it as CSV"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_place(read, name, content, message):
    with pytest.raises(ChronoRecError, match=message) as refusal:
        read({name: content})
    assert len(str(refusal.value)) < 600


@pytest.mark.parametrize("endings", [("\n", "\r\n"), ("\r\n", "\n")])
def test_line_endings_that_change_late_in_a_file_lose_no_row_silently(read, endings):
    first, then = ([f"u,{n},{T}{end}" for n in range(50_000)] for end in endings)
    with pytest.raises(ChronoRecError, match="LF and CRLF"):
        read({"e.csv": HEADER.replace("\n", endings[0]) + "".join(first + then)})


def test_files_that_stand_for_far_more_than_their_size_are_refused(read, monkeypatch, tmp_path):
    packed = gzip.compress(CLEAN.encode()) + gzip.compress(b"\n" * (1 << 24)) * 1000
    with pytest.raises(ChronoRecError, match="expands to more than 200 times"):
        read({"e.csv.gz": packed})
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "e.parquet")
    monkeypatch.setattr(limits, "_BYTES_A_CELL", 1 << 40)
    with pytest.raises(ChronoRecError, match="GB of memory"):
        read({"unused.csv": ""}, events=["e.parquet"])


def test_a_shops_invoice_lines_need_no_setting(read):
    log = read({"shop.csv": SHOP})
    assert (read.settings.day_first, read.settings.text_cols) == (True, ["Description"])
    assert read.settings.attribute_cols == []
    assert log.left_out == {"return": 2, "no user": 2, "duplicate": 1}
    assert [example.row for example in log.examples["return"]] == [4, 9]
    assert [example.row for example in log.examples["duplicate"]] == [8]
    assert set(log.events["user_id"]) == {"17850", "13047"}
    found = {one.kind: one.count for one in findings_on(log, read.settings, read.columns)}
    assert found == {
        "baskets": 1,
        "item ids in two cases": 1,
        "negative quantities": 2,
        "guests": 2,
        "items without events": 1,
    }


def test_filters_guests_and_the_commonest_description(read):
    later = "7,22423,wet,1,04/01/2011 10:00,1,1\n8,FEE,AMAZON FEE,1,some day,0,1\n"
    filters = ["StockCode != post,DOT", "UnitPrice > 0"]
    options = {"session_col": "InvoiceNo", "filters": filters, "text_cols": ["Description"]}
    log = read({"shop.csv": SHOP + later}, **options)
    reasons = {f"fails {filters[0]}": 1, f"fails {filters[1]}": 2}
    assert log.left_out == reasons | {"return": 1, "duplicate": 1}
    assert set(log.events.filter(user_id="guest:4")["item_id"]) == {"85123a", "22423"}
    assert log.catalog["title"].to_list() == ["CAKE STAND", "WHITE HEART", "WHITE HEART"]
    assert sum(day.no_user for day in log.feed.days) == 2
    with pytest.raises(ValueError, match="needs a number"):
        read({"shop.csv": SHOP}, filters=["UnitPrice > free"])


def test_ratings_and_event_types_make_labels(read):
    ratings = f"user;item;rating;time\nu;a;4,5;{T}\nu;b;3,5;{T + 1}\nu;c;4;{T + 2}\n"
    assert read({"r.csv": ratings}, positive_from=4).events["label"].to_list() == [1, 0, 1]

    kinds = [("a", 0, "view"), ("b", 1, "view"), ("a", 9, "Click"), ("a", 20, "purchase")]
    kinds += [("b", 4000, "click"), ("c", 4001, "click")]
    rows = [{"user": "u", "item": i, "time": T + t, "event": kind} for i, t, kind in kinds]
    log = read({"e.jsonl": lines(rows)}, positive_values=["click", "purchase"])
    assert log.events.select("item_id", "label").rows() == [("a", 1), ("b", 0), ("b", 1), ("c", 1)]
    assert log.left_out == {"click joined to its impression": 2}


@pytest.mark.parametrize("year", [2014, 2018, 2023])
def test_amazons_files_as_published(read, year):
    """Invented rows, with each edition's keys."""
    review = {"reviewerID": "A1", "asin": "007", "overall": 5.0, "unixReviewTime": T}
    meta = {"asin": "007", "title": "Tim's pen", "brand": "Ink"}
    if year == 2014:
        meta |= {"salesRank": {"Office": 3}, "categories": [["Office", "Pens"]]}
    elif year == 2018:
        meta |= {"also_buy": ["008"], "rank": "3 in Office", "category": ["Office", "Pens"]}
    else:
        review = {
            "title": "Good",
            "asin": "009",
            "parent_asin": "007",
            "user_id": "A1",
            "timestamp": T * 1000,
        }
        meta = {"parent_asin": "007", "title": "Tim's pen", "store": "Ink", "rating_number": 9}
        meta |= {"categories": ["Office", "Pens"], "bought_together": None}
    metas = [meta, {name: "008" if "asin" in name else value for name, value in meta.items()}]
    catalog = "".join(f"{one!r}\n" for one in metas) if year == 2014 else lines(metas)
    files = {"reviews.json.gz": lines([review]), "meta.json.gz": catalog}
    log = read({name: gzip.compress(text.encode()) for name, text in files.items()})
    assert log.events.rows() == [("A1", "007", T * 10**6, 1)]
    assert log.catalog.rows() == [("007", "Tim's pen", "Tim's pen. Ink. Office, Pens", "Ink")]


def test_mercaris_columns_and_movielens_old_catalogue(read, tmp_path):
    rows = [
        {"user_id": 1, "stime": f"2023-05-01 00:00:0{n}", "session_id": "s", "sequence_id": "q"}
        | {
            "item_id": n // 2,
            "product_id": "7_1",
            "name": f"Blue coat {n // 2}",
            "event_id": "item_view",
        }
        for n in range(6)
    ]
    pl.DataFrame(rows).with_columns(pl.col("stime").str.to_datetime()).write_parquet(
        tmp_path / "0.parquet"
    )
    log = read({"unused.csv": ""}, events=["0.parquet"])
    assert log.catalog.select("item_id", "title").row(2) == ("2", "Blue coat 2")

    movies = '1::Amélie: "Le" (2001)::Comedy|Romance\n'.encode("latin-1")
    log = read({"ratings.dat": f"5::1::4::{T}\n", "movies.dat": movies}, encoding="latin-1")
    assert log.catalog["title"].to_list() == ['Amélie: "Le" (2001)']


def test_prices_are_numbers_however_they_are_written(read):
    catalog = "item_id;price\n85123A;1250,5\nb;3\n"
    prices = read({"e.csv": CLEAN, "i.csv": catalog}).catalog["attribute:price"]
    assert prices.to_list() == ["1250.5", "3"]
    plain = pl.Series("price", [f"{100 * n}.5" for n in range(40)] + [None])
    written = pl.Series("price", [f"${100 * n:,}.50" for n in range(40)] + ["n/a"])
    assert Vocabulary.fit(written).edges == Vocabulary.fit(plain).edges != []
    assert (Vocabulary.fit(plain).encode(written) == Vocabulary.fit(plain).encode(plain)).all()


def test_a_catalogues_own_vectors_take_the_place_of_the_text_model(read, tmp_path):
    events, menu = chronorec.simulate(SIMULATION)
    centres = np.random.default_rng(0).normal(size=(3, 8))[np.arange(len(menu)) % 3]
    vectors = centres + np.random.default_rng(1).normal(size=centres.shape) / 20
    items = menu.select("item_id", embedding=pl.Series(vectors))
    data = make_dataset(tmp_path, events, items, label_col="clicked", vector_col="embedding")
    content, describer, _ = describe_items(data, EmbedSettings(model="none at all"), tmp_path)
    place = {item_id: n for n, item_id in enumerate(data.items["item_id"])}
    first, other, alike = (content.vectors[place[menu["item_id"][n]]] for n in (0, 1, 3))
    assert first @ alike > 0.6 > 0.1 > first @ other
    np.testing.assert_allclose(
        describer.from_catalog(data.items[:1], tmp_path).vectors, content.vectors[:1], atol=1e-6
    )

    catalog = 'item_id,embedding\n85123A,"[0.5, -1e-1]"\nb,1 2\nc,\n'
    assert read({"e.csv": CLEAN, "i.csv": catalog}).catalog["vector"].to_list()[1:] == [
        [1, 2],
        None,
    ]
    for row, message in (("d,1 2 3\n", "line 5.*length"), ("d,1 x\n", "line 5.*finite numbers")):
        with pytest.raises(ChronoRecError, match=message):
            read({"e.csv": CLEAN, "i.csv": catalog + row})
