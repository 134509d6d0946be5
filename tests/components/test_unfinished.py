"""A file that is still being written is not read as whole, and a finished one is."""

import gzip
import io
import json
import os
import threading
import time

import polars as pl
import pytest
from chronorec.components.data.ingest import ingest
from chronorec.components.data.reading import files, unfinished
from chronorec.components.data.reading.table import Reading
from chronorec.components.data.settings import DataSettings
from chronorec.components.errors import PassingError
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
    refused = pytest.raises(PassingError, match=f"{name} is still being written: process")
    with written(tmp_path / name, CSV[:size]).open("r+b"), refused:
        items(tmp_path, "old.csv", "e.csv", items="items.csv")


def test_a_logger_may_keep_its_file_open_between_lines(tmp_path):
    with written(tmp_path / "e.csv", CSV).open("ab", buffering=0) as log:
        assert len(items(tmp_path, "e.csv")) == 4
        log.write(b"1700000009,u,d11")
        with pytest.raises(PassingError, match="has it open"):
            items(tmp_path, "e.csv")


def test_a_writer_that_we_cannot_see_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(unfinished, "PATIENCE_SECONDS", 5)
    (tmp_path / "e.csv").write_bytes(CSV[:-2])
    threading.Timer(0.3, (tmp_path / "e.csv").write_bytes, [CSV]).start()
    assert items(tmp_path, "e.csv")[-1] == "d119"


def test_a_writer_that_died_in_the_last_cell_is_noticed(tmp_path):
    written(tmp_path / "1.csv", CSV)
    written(tmp_path / "2.csv", CSV[:-2])
    with pytest.raises(PassingError, match=r"2.csv seems cut off.*other files"):
        items(tmp_path, "*.csv")
    written(tmp_path / "2.csv", CSV[:-1])
    assert items(tmp_path, "*.csv") == ROWS["item_id"].to_list()
    written(tmp_path / "2.csv", ROWS.select(ROWS.columns[::-1]).write_csv().encode()[:-2])
    with pytest.raises(PassingError, match="last time is shorter"):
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
        with pytest.raises(PassingError):
            items(tmp_path, name)


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, monkeypatch):
    def read_and_append(path, reading, read=files.read_csv):
        table = read(path, reading)
        path.write_bytes(CSV + b"1700000009,u,d\n")
        return table

    monkeypatch.setattr(files, "read_csv", read_and_append)
    with pytest.raises(PassingError, match="changed while it was being read"):
        files.read_table(written(tmp_path / "e.csv", CSV), Reading())
