"""Sources that are not local files, and `inspect`."""

import io
import json
import os
import shlex
import sqlite3
import tarfile
import threading
import zipfile
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import polars as pl
import pytest
from chronorec.flows.sources.database import _resolve, fetch, storable
from chronorec.flows.workspace.folder import Workspace
from support import SIMULATION, TINY_RANKER, cli, edit_params

import chronorec
from chronorec import ChronoRecError

EVENTS, MENU = chronorec.simulate(SIMULATION)
POSTGRES = os.environ.get("TEST_POSTGRES_URL")
SECRET = "p@ss:w/rd hunter2"


def test_inspect_reports_and_writes_nothing(tmp_path):
    extra = EVENTS.head(2).with_columns(user_id=pl.Series([None, "Üwe"]), item_id=pl.lit("D1"))
    pl.concat([EVENTS, extra, EVENTS.tail(1)]).write_ndjson(tmp_path / "e.jsonl")
    MENU.write_csv(tmp_path / "menu.csv")
    found = json.loads(
        cli("inspect", "e.jsonl", "--items", "menu.csv", "--json", cwd=tmp_path).stdout
    )
    assert [found[name] for name in ("events", "users", "items")] == [len(EVENTS) + 1, 251, 121]
    assert found["first_time"].startswith("2026-01-05T")
    assert found["left_out"] == {"no user": 1, "duplicate": 1}
    assert found["examples"]["not in the catalogue"][0]["row"] == len(EVENTS) + 2
    kinds = {one["kind"] for one in found["findings"]}
    assert kinds == {"baskets", "item ids in two cases", "not in the catalogue"}
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    words = cli("inspect", "e.jsonl", "--items", "menu.csv", cwd=tmp_path, env=ascii_only).stdout
    assert "D1 and d1" in words
    assert len(list(tmp_path.iterdir())) == 2
    (problem, *_) = chronorec.inspect(EVENTS.head(50)).findings
    assert "needs 100 positive events" in problem.text


@pytest.mark.parametrize(
    "as_given", [lambda f: f, pl.DataFrame.lazy, lambda f: f.to_pandas().set_index("item_id")]
)
def test_frames_read_as_files_do(tmp_path, as_given):
    created = chronorec.init(tmp_path / "ws", as_given(EVENTS), as_given(MENU))
    assert (created.log["events"], created.log["items_not_in_catalog"]) == (len(EVENTS), 0)
    assert created.params.data.events == ["snapshots/events"]
    with pytest.raises(ChronoRecError, match="Too little data"):
        chronorec.init(tmp_path / "new" / "small", as_given(EVENTS.head(50)))
    assert not (tmp_path / "new").exists()


def test_a_query_is_run_again_by_each_run_and_forgets_users(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        EVENTS.to_pandas().to_sql("log", database, index=False)
    query = "SELECT * FROM log WHERE item_id LIKE 'd%' AND ':x' = ':x' ORDER BY random()"
    cli("init", "ws", "--database", "sqlite:///shop.db", "--query", query, cwd=tmp_path)
    root = tmp_path / "ws"
    edit_params(root, generators={}, rankers={"dte": TINY_RANKER})
    snapshot = root / "snapshots/events/query.parquet"
    chronorec.forget(root, ["u1"])
    assert "u1" not in pl.read_parquet(snapshot)["user_id"]
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.execute("INSERT INTO log VALUES ('007', 'd1', 1768000000, 1, 1)")
    assert len(chronorec.run(root).registered) == 1
    assert (
        Workspace(root).report("ingest")["events"]
        == len(EVENTS.filter(pl.col("user_id") != "u1")) + 1
    )
    assert chronorec.run(root).is_idle
    assert "u1" not in pl.read_parquet(snapshot)["user_id"]


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@127.0.0.1/x", "postgresql://127.0.0.1/x?password=hunter2"]
)
def test_a_secret_in_a_url_is_refused_and_not_repeated(tmp_path, url):
    done = cli("init", tmp_path / "ws", "--database", url, "--query", "SELECT 1", status=2)
    assert "${NAME}" in done.stderr
    assert "hunter2" not in done.stderr + done.stdout


def test_any_part_of_a_url_may_be_a_variable(tmp_path, monkeypatch):
    parts = {"KIND": "postgresql", "ME": "rec", "PW": SECRET, "HOST": "db", "PORT": "6432"}
    for name, value in (parts | {"DB": "shop", "KEY": "sslmode", "BOTH": "db:6432"}).items():
        monkeypatch.setenv(name, value)
    for place in ("${HOST}:${PORT}", "${BOTH}", "db:${PORT}"):
        url = "${KIND}://${ME}:${PW}@" + place + "/${DB}_eu?${KEY}=require&host=a&host=${HOST}"
        options = {"sslmode": "require", "host": ("a", "db")}
        assert storable(url) == url
        assert tuple(_resolve(url)) == ("postgresql", "rec", SECRET, "db", 6432, "shop_eu", options)
    for url, words in (
        ("postgresql://me:hunter2@db:${PORT}/x", "holds a secret"),
        ("postgresql://me:hunter2${PW}@db/x", "holds a secret"),
        ("postgresql://db:${PW}/x", "port"),
        ("${PW}://db/x", "failed"),
    ):
        with pytest.raises(ChronoRecError, match=words) as refusal:
            fetch(url, "SELECT 1")
        assert "hunter2" not in str(refusal.value)


@pytest.mark.skipif(not POSTGRES, reason="run it as `bin/with-stores bin/test`")
def test_credentials_come_from_the_environment_and_are_stored_nowhere(tmp_path, monkeypatch):
    url = POSTGRES.replace("tests@", "tests:${SHOP_PASSWORD}@") + "/postgres"
    query = """SELECT n % 40 AS user_id, n % 23 AS item_id,
        timestamptz '2026-01-01 00:00Z' + n * interval '1 min' AS time
        FROM generate_series(1, 900) n"""
    with pytest.raises(ChronoRecError, match="environment variable SHOP_PASSWORD"):
        chronorec.inspect(database=url, query=query)
    monkeypatch.setenv("SHOP_PASSWORD", SECRET)
    created = chronorec.init(tmp_path / "ws", database=url, query=query)
    assert (created.log["events"], created.log["first_time"]) == (900, "2026-01-01T00:01:00Z")
    files = [file for file in created.workspace.rglob("*") if file.is_file()]
    assert not any(b"hunter2" in file.read_bytes() for file in files)
    with pytest.raises(ChronoRecError, match=r"\*\*\*") as failure:
        chronorec.inspect(database=url, query=f'SELECT "{SECRET}"')
    assert "hunter2" not in str(failure.value)


@pytest.fixture
def mirror(tmp_path):
    """Its folder and its URL."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield tmp_path / "mirror", f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_data_get_shows_the_terms_and_an_init_that_works(mirror, tmp_path):
    served, url = mirror
    archive = served / "datasets/movielens/ml-1m.zip"
    archive.parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as files:
        ratings = (f"{u}::{i}::4::{t}\n" for u, i, t, *_ in EVENTS.iter_rows())
        files.writestr("ml-1m/ratings.dat", "".join(ratings))
        movies = (f"{item}::Amélie {item} (2001)::Comedy\n" for item in MENU["item_id"])
        files.writestr("../movies.dat", "".join(movies).encode("latin-1"))
        files.writestr("ml-1m/README", "The terms.")
        files.writestr("ml-1m/users.dat", "")
    printed = cli("data", "get", "movielens-1m", "--mirror", url, cwd=tmp_path).stdout
    assert printed.startswith("Terms: MovieLens, by GroupLens")
    kept = {file.name for file in (tmp_path / "movielens-1m").iterdir()}
    assert kept == {"ratings.dat", "movies.dat", "README"}
    command = shlex.split(printed.splitlines()[-1].removeprefix("Next: chronorec "))
    assert "250 users" in cli(*command, cwd=tmp_path).stdout
    archive.unlink()
    assert chronorec.get_data("movielens-1m", tmp_path / "movielens-1m", url).items.exists()


def test_a_failed_download_leaves_no_file(mirror, tmp_path):
    served, url = mirror
    archive = served / "records/10439422/files/KuaiRand-Pure.tar.gz"
    archive.parent.mkdir(parents=True)
    with tarfile.open(archive, "w:gz") as files:
        for days in ("4_08_to_4_21", "4_22_to_5_08"):
            member = tarfile.TarInfo(f"KuaiRand-Pure/data/log_standard_{days}_pure.csv")
            member.size = len(content := EVENTS.write_csv().encode())
            files.addfile(member, io.BytesIO(content))
    with pytest.raises(ChronoRecError, match="has no video_features_basic_pure"):
        chronorec.get_data("kuairand-pure", tmp_path / "partly", url)
    archive.write_bytes(archive.read_bytes()[:-20_000])
    for name, message in (
        ("kuairand-pure", "not a whole archive"),
        ("amazon-2018-office", "office_5.json.gz answered 404"),
        ("amazon-2018-../x", "There is no data set"),
    ):
        with pytest.raises(ChronoRecError, match=message):
            chronorec.get_data(name, tmp_path / "failed", url)
        assert list((tmp_path / "failed").iterdir()) == []
