import json
from collections import Counter

import polars as pl
import pytest
from chronorec.app.service.events import parse_events
from chronorec.components.data.feedback import Feedback, to_rows
from chronorec.components.data.ids import user_digest
from chronorec.components.data.ingest import ingest
from chronorec.components.data.settings import DataSettings
from chronorec.components.data.times import SECOND
from hypothesis import given
from hypothesis import strategies as st
from support import COLUMNS

from chronorec import ChronoRecError

START = 1_770_000_000
HEADER = "user_id,item_id,timestamp,label,slot\n"


def fed(kind, item, second, user="u", context=None):
    return Feedback(user, item, (START + second) * SECOND, kind, context)


def read(folder, lines, feedback=(), labelled=True, events=("log.csv",), **more):
    rows = "".join(f"{user},{item},{START + at},{label},1\n" for user, item, at, label in lines)
    (folder / "log.csv").write_text(f"{HEADER}other,x,{START},0,1\nother,y,{START},1,1\n{rows}")
    label = "label" if labelled else None
    settings = DataSettings(events=list(events), **COLUMNS, label_col=label, context_cols=["slot"])
    log = ingest(settings, folder, feedback=feedback, **more).events.filter(user_id="u")
    return log.select("item_id", pl.col("time") // SECOND - START, "label", "context:slot").rows()


def test_a_click_labels_the_impression_before_it():
    events = [fed("click", "a", 100), fed("impression", "a", 0), fed("impression", "a", 100)]
    events += [fed("click", "a", 130), fed("click", "a", 5000), fed("revenue", "a", 5001)]
    events += [fed("impression", "b", 0), fed("click", "b", 9, user="another")]
    rows = [(row.item_id, row.time // SECOND - START, row.label) for row in to_rows(events, True)]
    assert rows == [("a", 0, 0), ("b", 0, 0), ("b", 9, 1), ("a", 100, 1), ("a", 5000, 1)]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["impression", "click", "revenue"]),
            st.sampled_from("ab"),
            st.integers(0, 9000),
        )
    ),
    st.booleans(),
)
def test_no_row_is_a_positive_without_a_click_or_purchase_of_its_own(drawn, labelled):
    rows = to_rows([fed(*one) for one in drawn], labelled)
    clicks = {(item, (START + at) * SECOND) for kind, item, at in drawn if kind != "impression"}
    assert {(row.item_id, row.last_time) for row in rows if row.label} <= clicks
    assert labelled or all(row.label for row in rows)


def test_an_event_that_an_export_repeats_counts_once(tmp_path):
    exported = [("u", "same", 2, 1), ("u", "late click", 0, 0), ("u", "by click time", 500, 1)]
    exported += [("u", "two rows", 0, 0), ("u", "two rows", 20, 1), ("u", "again", -3000, 1)]
    items = ("same", "late click", "by click time", "two rows", "again")
    feedback = [fed("impression", item, 1, context={"slot": "2"}) for item in (*items, "unclicked")]
    feedback += [fed("click", item, 499 if item == "by click time" else 20) for item in items]
    assert sorted(read(tmp_path, exported, feedback)) == [
        ("again", -3000, 1, "1"),
        ("again", 1, 1, "2"),
        ("by click time", 500, 1, "1"),
        ("late click", 0, 1, "1"),
        ("same", 2, 1, "1"),
        ("two rows", 0, 0, "1"),
        ("two rows", 20, 1, "1"),
        ("unclicked", 1, 0, "2"),
    ]


@pytest.mark.parametrize("labelled", [True, False])
def test_a_revenue_event_is_a_purchase_that_counts_once(tmp_path, labelled):
    steps = {
        "alone": [("revenue", 0)],
        "clicked": [("click", 0), ("impression", 200), ("revenue", 900)],
        "stamped first": [("revenue", 0), ("click", 2)],
        "shown": [("impression", 0), ("revenue", 0)],
        "twice": [("impression", 0), ("click", 0), ("revenue", 100), ("revenue", 700)],
        "next day": [("click", 0), ("revenue", 90_000)],
        "exported": [("click", 0), ("revenue", 1200)],
    }
    feedback = [fed(kind, item, at) for item in steps for kind, at in steps[item]]
    rows = read(tmp_path, [("u", "exported", 1210, 1)], feedback, labelled)
    positives = Counter(item for item, _, label, _ in rows if label)
    assert positives == dict.fromkeys(steps, 1) | {"twice": 2, "next day": 2}


def test_placeholder_ids_are_missing_in_files_and_in_stored_events(tmp_path):
    unset = ["undefined", "Undefined", "UNDEFINED", "[object Object]", "(null)", "none", "Null"]
    real = ["0", "NIL", "nil", "Nan", "undefined-7"]
    lines = [("u", item, 0, 1) for item in unset + real]
    feedback = [fed("click", item, 9000) for item in unset + real]
    assert sorted(row[0] for row in read(tmp_path, lines, feedback)) == sorted(real * 2)
    assert to_rows([fed("click", "a", 0, user="undefined")], True) == []


def test_the_service_leaves_out_placeholders_and_refuses_a_body_of_nothing_else():
    def parse(*ids):
        events = [{"event_id": e, "type": "click", "user_id": u, "item_id": i} for e, u, i in ids]
        return parse_events(json.dumps(events).encode(), "UTC")

    rows, left_out = parse((1, "u", "undefined"), (2, 0, "a"), (3, " ", "a"))
    assert ([row["event_id"] for row in rows], left_out) == (["2"], 2)
    assert parse() == ([], 0)
    with pytest.raises(ChronoRecError, match="item_id 'undefined' stands for a missing id"):
        parse((1, "u", "undefined"), (2, "[object Object]", "a"))
    # It would be stored once, and every later event taken for its repeat.
    with pytest.raises(ChronoRecError, match="event_id"):
        parse(("undefined", "u", "a"))


def test_a_log_without_labels_takes_no_impression(tmp_path):
    feedback = [fed("impression", "a", 0), fed("impression", "b", 0), fed("click", "b", 7)]
    assert read(tmp_path, [], feedback, labelled=False) == [("b", 7, 1, None)]


def test_a_forgotten_user_is_left_out_of_files_and_feedback(tmp_path):
    lines, feedback = [("u", "a", 0, 1)], [fed("click", "b", 0)]
    assert len(read(tmp_path, lines, feedback, forgotten={user_digest("v")})) == 2
    assert read(tmp_path, lines, feedback, forgotten={user_digest("u")}) == []


def test_folders_and_patterns_bring_their_files_once(tmp_path):
    folder = tmp_path / "daily [new]"
    folder.mkdir()
    for name in ("a.csv", "b.CSV", ".c.csv", "_d.csv", "e.csv.part"):
        (folder / name).write_text(f"{HEADER}u,{name},{START},1,1\n")
    (folder / "closed day.csv").write_text(HEADER)
    found = read(tmp_path, [], events=["log.csv", "daily [new]", "*/a.csv"])
    assert sorted(row[0] for row in found) == ["a.csv", "b.CSV"]
    with pytest.raises(ChronoRecError, match="nor a folder or pattern"):
        read(tmp_path, [], events=["log.csv", "*.parquet"])
    with pytest.raises(ChronoRecError, match="no data rows"):
        read(tmp_path, [], events=["*/closed*"])
