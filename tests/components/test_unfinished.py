"""A file that is still being written is not read as whole, and a finished one is."""

import gzip
import io
import json
import os
import tempfile
import threading
import time

import polars as pl
import pytest
from chronorec.components.data.ingest import ingest
from chronorec.components.data.reading import files, unfinished
from chronorec.components.data.reading.table import Reading
from chronorec.components.data.settings import DataSettings
from chronorec.components.errors import ChronoRecError, TransientError
from support import COLUMNS

ROWS = pl.DataFrame(
    {
        "timestamp": range(1_700_000_000, 1_700_000_004),
        "user_id": ["u1", "u2", "u3", "u4"],
        "item_id": ["d100", "d7", "d110", "d119"],
    }
)
CSV = ROWS.write_csv().encode()


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(unfinished, "PATIENCE_SECONDS", 0)


def written(file, content):
    """An hour ago."""
    file.write_bytes(content)
    os.utime(file, (time.time() - 3600,) * 2)
    return file


def items(folder, *events, **data):
    settings = DataSettings(events=list(events), **COLUMNS, **data)
    return ingest(settings, folder).events["item_id"].to_list()


@pytest.mark.parametrize(
    ("name", "content"),
    [("e.csv", CSV), ("e.jsonl", ROWS.write_ndjson().encode()), ("e.csv", CSV + b"1700000009,u,d")],
)
def test_a_finished_file_needs_no_final_line_break_and_no_wait(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.rstrip() + b"\n")
    clean = items(tmp_path, name)
    written(tmp_path / name, content.rstrip())
    assert items(tmp_path, name) == clean


@pytest.mark.parametrize("size", [0, 10, CSV.index(b"1700000003"), len(CSV) - 2])
@pytest.mark.parametrize("name", ["e.csv", "items.csv"])
def test_a_file_that_is_open_for_writing_is_not_read(tmp_path, size, name):
    for one in ("old.csv", "e.csv", "items.csv"):
        written(tmp_path / one, CSV)
    refused = pytest.raises(TransientError, match=f"{name} is still being written: process")
    with written(tmp_path / name, CSV[:size]).open("r+b"), refused:
        items(tmp_path, "old.csv", "e.csv", items="items.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("row", ["1700000009,u,d119\n", '1700000009,u,"d\n""1"",\n2"\n'])
def test_a_log_that_is_open_to_append_is_read_to_its_last_whole_row(tmp_path, encoding, row):
    above = CSV.decode() + '1700000008,u,"d\n8"\n'
    content = (above + row).encode(encoding)
    for end in [*range(len(content) - 1, len(above.encode(encoding)), -3), len(content)]:
        with written(tmp_path / "e.csv", content[:end]).open("ab"):
            (table,) = files.read_tables([tmp_path / "e.csv"], Reading(encoding))
        assert len(table.rows) == 5 + (end == len(content))


def test_a_stray_quote_holds_no_rows_back(tmp_path):
    with written(tmp_path / "e.csv", CSV + b'1700000008,u,5" nail\n1700000009,u,d\n17').open("ab"):
        assert items(tmp_path, "e.csv")[-2:] == ['5" nail', "d"]


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("e.csv", CSV + b"never,u,d\n17", 6),
        ("e.csv", CSV + b"1700000008,u,d\n" * 9 + b"1700000009,u,d,more\n17", 15),
        ("e.jsonl", ROWS.write_ndjson().encode() + b'{oops\n{"time', 5),
    ],
    ids=["cell", "row", "json"],
)
def test_an_error_in_a_growing_log_names_it(tmp_path, monkeypatch, name, content, line):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with written(tmp_path / name, content).open("ab"), pytest.raises(ChronoRecError) as error:
        items(tmp_path, name)
    assert str(error.value).startswith(f"{tmp_path / name}, line {line}")
    assert not isinstance(error.value, TransientError)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("above", [CSV, CSV.replace(b"d100", b"d200")], ids=["grown", "rewritten"])
def test_a_log_may_only_grow_while_it_is_read(tmp_path, monkeypatch, above):
    def read_and_write(path, reading, read=files.read_csv):
        path.write_bytes(above + b"1700000009,u,d1")
        return read(path, reading)

    monkeypatch.setattr(files, "read_csv", read_and_write)
    written(tmp_path / "e.csv", CSV)
    if above == CSV:
        assert items(tmp_path, "e.csv") == ROWS["item_id"].to_list()
    else:
        with pytest.raises(TransientError, match="changed while it was being read"):
            items(tmp_path, "e.csv")


def test_a_still_file_is_not_copied(tmp_path, monkeypatch):
    monkeypatch.delattr(files, "copied")
    with written(tmp_path / "e.csv", CSV).open("ab"):
        assert len(items(tmp_path, "e.csv")) == 4


def test_a_writer_that_we_cannot_see_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(unfinished, "PATIENCE_SECONDS", 5)
    (tmp_path / "e.csv").write_bytes(CSV[:-2])
    threading.Timer(0.3, (tmp_path / "e.csv").write_bytes, [CSV]).start()
    assert items(tmp_path, "e.csv")[-1] == "d119"


def test_a_writer_that_died_in_the_last_cell_is_noticed(tmp_path):
    written(tmp_path / "1.csv", CSV)
    written(tmp_path / "2.csv", CSV[:-2])
    with pytest.raises(TransientError, match=r"2.csv seems cut off.*other files"):
        items(tmp_path, "*.csv")
    written(tmp_path / "2.csv", CSV[:-1])
    assert items(tmp_path, "*.csv") == ROWS["item_id"].to_list()
    written(tmp_path / "2.csv", ROWS.select(ROWS.columns[::-1]).write_csv().encode()[:-2])
    with pytest.raises(TransientError, match="last time is shorter"):
        items(tmp_path, "2.csv")


def as_parquet(rows):
    rows.write_parquet(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "ends"),
    [
        ("e.csv.gz", gzip.compress(CSV), [1, 12, -20, -1]),
        ("e.parquet", as_parquet(ROWS), [2, 4, 100, -1]),
        ("e.jsonl", ROWS.write_ndjson().encode(), [5, -30, -4, -2]),
        ("e.json", json.dumps(ROWS.to_dicts(), indent=1).encode(), [2, -1, -2, -4]),
        ("e.csv", CSV, [0, 12, -7, -12]),
        ("e.csv", CSV + b'1700000009,u,"d\n12"\n', [-2, -4, -5]),
        ("e.csv", b"item_id,user_id,timestamp\nd1,u,2024-03-01\nd2,u,2024-03-02\n", [-4]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cut_that_the_format_shows_may_pass(tmp_path, name, content, ends):
    for end in ends:
        written(tmp_path / name, content[:end])
        with pytest.raises(TransientError):
            items(tmp_path, name)


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, monkeypatch):
    def read_and_append(path, reading, read=files.read_csv):
        table = read(path, reading)
        path.write_bytes(CSV + b"1700000009,u,d\n")
        return table

    monkeypatch.setattr(files, "read_csv", read_and_append)
    with pytest.raises(TransientError, match="changed while it was being read"):
        files.read_table(written(tmp_path / "e.csv", CSV), Reading())
