import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from chronorec.components.evaluation.bootstrap import UserScores, estimate_table
from chronorec.components.evaluation.report import Report
from chronorec.registry.database import open_database
from chronorec.registry.ledger import Ledger
from chronorec.registry.promotion import consider
from chronorec.registry.records import Decision, Trial, Version
from chronorec.registry.settings import GateSettings
from chronorec.registry.tables import Base

from chronorec import ChronoRecError

# Users differ far more than models do, so only a paired comparison can see a small gain.
USUAL_LOSS = np.random.default_rng(0).uniform(0.2, 0.9, 200)
NOISE = np.resize([0.02, -0.02], 200)


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger.db")


@pytest.fixture
def add(ledger, bundles):
    """Registers a ranker whose test users have the given log losses."""

    def add(losses, width=1, test_hash="monday", location=bundles["ranker"]):
        scores, base = (
            UserScores(x, np.ones(len(x))) for x in (losses, np.full(len(losses), 0.69))
        )
        report = Report(
            primary="log loss",
            higher_is_better=False,
            floor="base rate",
            validation=0.5,
            test=estimate_table({"model": {"log loss": scores}, "base rate": {"log loss": base}}),
            users=len(losses),
            targets={"all": len(losses)},
        )
        hashes = {"data_hash": test_hash, "test_hash": test_hash, "inputs_hash": test_hash}
        about = {"model": "ranker", "variant": "dte", "seed": 0, "code_version": "0"}
        trial = Trial(**about, **hashes, settings={"width": width}, simulated=True, report=report)
        ledger.record_trial(trial, scores.to_bytes(), datetime.now(UTC))
        version = Version(
            model="ranker",
            number=len(ledger.versions("ranker")) + 1,
            fingerprint=trial.fingerprint,
            trial=trial,
            trained_through="2026-01-01T00:00:00Z",
            location=str(location),
            registered_at=datetime.now(UTC),
        )
        ledger.add_version(version)
        return version

    return add


@pytest.fixture
def gate(ledger, tmp_path):
    return lambda version, **how: consider(version, ledger, GateSettings(), tmp_path, **how)


@pytest.mark.parametrize(
    ("change", "outcome", "words"),
    [
        (-0.01, "promoted", "are better"),
        (-0.001, "refused", "not clearly"),
        (0.01, "refused", "worse"),
    ],
)
def test_other_settings_must_be_clearly_better(ledger, add, gate, change, outcome, words):
    gate(add(USUAL_LOSS))
    decision = gate(add(USUAL_LOSS + NOISE + change, width=2))
    assert (decision.outcome, decision.previous) == (outcome, 1)
    assert words in decision.reason
    promoted = {"champion": 2, "previous": 1, "challenger": None}
    refused = {"champion": 1, "previous": None, "challenger": 2}
    assert ledger.aliases("ranker") == (promoted if outcome == "promoted" else refused)
    assert ledger.decisions()[-1] == decision


def test_on_new_data_the_yardstick_is_the_champions_settings_retrained(add, gate):
    gate(add(USUAL_LOSS))
    challenger = add(USUAL_LOSS - 0.05, width=2, test_hash="tuesday")
    assert "never evaluated" in gate(challenger).reason
    retrained = add(USUAL_LOSS - 0.1, test_hash="tuesday")
    assert "worse" in gate(challenger).reason
    assert gate(retrained).outcome == "promoted"


@pytest.mark.parametrize(
    ("losses", "words"), [(USUAL_LOSS + 0.2, "for base rate"), (USUAL_LOSS[:29], "has 29 users")]
)
def test_a_guardrail_refuses_and_a_reason_overrides(ledger, add, gate, losses, words):
    version = add(losses)
    assert words in gate(version).reason
    assert ledger.champion("ranker") is None
    forced = gate(version, force=True, reason="a pilot")
    assert (forced.outcome, forced.reason) == ("forced", "a pilot")
    assert not all(check.passed for check in forced.evidence)
    assert ledger.champion("ranker") == version


def test_a_version_that_cannot_load_is_never_served(add, gate, tmp_path):
    decision = gate(add(USUAL_LOSS, location=tmp_path), force=True, reason="please")
    assert decision.outcome == "refused"
    assert "does not load" in decision.reason


def test_of_promotions_at_once_exactly_one_wins(ledger, tmp_path):
    def promote(number):
        about = {
            "by_hand": True,
            "who": "test",
            "at": datetime.now(UTC),
            "reason": "a race",
            "evidence": [],
        }
        decision = Decision(
            model="ranker", version=number, previous=None, outcome="promoted", **about
        )
        try:
            Ledger(tmp_path / "ledger.db").decide(decision)
        except ChronoRecError:
            return None
        return number

    with ThreadPoolExecutor(8) as pool:
        winners = [number for number in pool.map(promote, range(1, 9)) if number]
    assert [decision.version for decision in ledger.decisions()] == winners
    assert winners == [ledger.aliases("ranker")["champion"]]


def test_the_migrations_build_the_tables_that_the_code_uses(tmp_path):
    with open_database(tmp_path / "ledger.db").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_newer_ledger_is_refused(ledger, tmp_path):
    with sqlite3.connect(tmp_path / "ledger.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(ChronoRecError, match="Upgrade ChronoRec"):
        Ledger(tmp_path / "ledger.db")
