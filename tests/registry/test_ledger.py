import os
import sqlite3
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
from chronorec.components.data.reading.limits import MAX_ID_BYTES
from chronorec.components.errors import ChronoRecError, TransientError
from chronorec.registry import statements
from chronorec.registry.copying import copy_ledger
from chronorec.registry.ledger import Ledger
from chronorec.registry.records import Experiment, Exposure
from stores import execute, new_database, proxied

TEST = Experiment(
    name="t" * 60,
    model="ranker",
    control=1,
    treatment=2,
    control_share=0.5,
    treatment_share=0.5,
    started_at=datetime.now(UTC),
)


@pytest.fixture(params=["sqlite", "postgres"])
def where(request, tmp_path):
    is_file = request.param == "sqlite"
    return tmp_path / "ledger.db" if is_file else request.getfixturevalue("postgres")


def event(event_id, user="u", kind="click", at=5, revenue=0):
    ids = {"event_id": str(event_id), "user_id": user, "item_id": "d1", "type": kind}
    return ids | {"time": at, "received": at, "revenue": revenue, "context": None}


def exposure(user, arm="control", at=1):
    return Exposure(TEST.name, user, arm, at, 2.0)


def test_any_number_of_ids_is_blocked_unblocked_and_forgotten(where):
    ledger, ids = Ledger(where), [str(number) for number in range(66_000)]
    ledger.blocklist.add(["65999", "65999"], "first")
    ledger.blocklist.add(ids[-3000:], "second")
    assert {block.reason for block in ledger.blocklist.entries()} == {"second"}
    assert sorted(ledger.blocklist.remove(ids)) == ids[-3000:]
    ledger.feedback.add([event(1, "65999"), event(2, "kept")])
    assert ledger.feedback.forget(ids) == 1
    assert len(ledger.feedback.forgotten()) == len(ids)
    assert [one.user_id for one in ledger.feedback.through(9)] == ["kept"]


def test_the_longest_id_is_stored_and_a_bad_exposure_stops_no_other(postgres):
    ledger, longest = Ledger(postgres), os.urandom(MAX_ID_BYTES // 2).hex()
    assert len(ledger.feedback.add([event(longest, longest)])) == 1
    users = ["a", "b\0", longest, os.urandom(3000).hex(), "c"]
    ledger.experiments.log([exposure(user) for user in users])
    assert len(ledger.experiments.users(TEST)) == 3


def test_a_users_figures_count_from_their_first_exposure(where, monkeypatch):
    monkeypatch.setattr(statements, "_ROWS_A_PAGE", 2)
    ledger = Ledger(where)
    assert ledger.experiments.users(TEST).is_empty()
    ledger.experiments.log([exposure("a", at=7), exposure("b", "treatment"), exposure("a", at=5)])
    ledger.feedback.add(
        [
            event(1, "a", at=4, revenue=100),
            event(2, "a", "impression"),
            event(3, "a", at=6, revenue=3),
            event(4, "a", "revenue", revenue=4),
            event(5, "not in the test"),
        ]
    )
    users = ledger.experiments.users(TEST)
    figures = users.select("arm", "requests", "latency_ms", "impressions", "clicks", "revenue")
    assert figures.rows() == [("control", 2, 4, 1, 1, 7), ("treatment", 1, 2, 0, 0, 0)]


def test_a_long_read_holds_up_no_writer_and_a_writer_no_reader(tmp_path):
    ledger = Ledger(tmp_path / "ledger.db", timeout=0.1)
    other = sqlite3.connect(tmp_path / "ledger.db")
    other.execute("BEGIN")
    other.execute("SELECT * FROM feedback")
    assert ledger.feedback.add([event(1)])
    other.rollback()
    other.execute("BEGIN EXCLUSIVE")
    assert ledger.feedback.newest(["u"])["u"]
    with pytest.raises(TransientError, match="locked"):
        ledger.feedback.try_writing()


def test_a_user_who_may_not_write_can_read(tmp_path):
    ledger = Ledger(tmp_path / "ledger.db")
    ledger.blocklist.add(["d1"], "")
    ledger.engine.dispose()
    (tmp_path / "ledger.db").chmod(0o444)
    tmp_path.chmod(0o555)
    code = (
        "import pathlib, sys; from chronorec.registry.ledger import Ledger\n"
        "ledger = Ledger(pathlib.Path(sys.argv[1])); print(*ledger.blocklist.ids())\n"
        "ledger.blocklist.add(['d2'], '')"
    )
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    command = [*as_a_user, sys.executable, "-P", "-c", code, tmp_path / "ledger.db"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "d1\n"
    assert "The ledger cannot be used: attempt to write a readonly" in done.stderr


def test_a_hung_connection_is_given_up_and_replaced(postgres):
    Ledger(postgres)
    with proxied(postgres) as (proxy, url):
        ledger = Ledger(url, timeout=1)
        with ledger.engine.connect() as connection:
            proxy.hangs, started = True, time.monotonic()
            with pytest.raises(TransientError, match="no answer in 1 s"):
                connection.exec_driver_sql("SELECT 1")
            assert time.monotonic() - started < 30
        proxy.hangs = False
        assert ledger.feedback.add([event(1)])


def test_a_missing_permission_is_named(postgres):
    role = postgres.rpartition("/")[2]
    execute(postgres, f"CREATE ROLE {role} LOGIN", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    url = postgres.replace("//tests@", f"//{role}@")
    with pytest.raises(ChronoRecError, match=r"permission denied for schema.*needs CREATE"):
        Ledger(url)
    Ledger(postgres)
    execute(postgres, f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    with pytest.raises(TransientError, match="permission denied for table feedback"):
        Ledger(url).feedback.add([event(1)])


def test_a_ledger_moves_between_postgres_and_a_file(postgres, tmp_path):
    first, file, second = Ledger(postgres), tmp_path / "ledger.db", new_database()
    first.feedback.add([event(1) | {"context": {"slot": "2"}}, event(2)])
    first.experiments.start(TEST)
    first.notes.add("gc", "freed", versions=[1])
    copy_ledger(postgres, file)
    copy_ledger(file, second)
    copy = Ledger(second)
    assert copy.feedback.through(9) == first.feedback.through(9)
    assert (copy.experiments.all(), copy.notes.newest()) == ([TEST], first.notes.newest())
    assert len(copy.feedback.add([event(2), event(3)])) == 1
    with pytest.raises(ChronoRecError, match="not empty"):
        copy_ledger(file, postgres)
