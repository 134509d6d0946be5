import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from chronorec.components.answering.bundle import REFRESH, read_manifest, write_manifest
from chronorec.components.codebook.health import Health
from chronorec.components.evaluation.bootstrap import UserScores, estimate_table
from chronorec.components.evaluation.clicks import evaluate_ranker
from chronorec.components.evaluation.report import Estimate, Report
from chronorec.components.evaluation.settings import EvaluationSettings
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import refresh_ranker, train_ranker
from chronorec.components.roles import ROLES
from chronorec.registry.ledger import Ledger
from chronorec.registry.promotion import consider, roll_back
from chronorec.registry.records import Decision, Trial, Version
from chronorec.registry.settings import GateSettings
from chronorec.registry.tables import Base
from support import TINY_RANKER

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

    def add(losses, width=1, test_hash="monday", location=bundles["ranker"], **more):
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
        about |= hashes | {"settings": {"width": width}, "simulated": True, "report": report}
        trial = Trial(**about | more)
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
    def gate(version, mode="auto", **how):
        return consider(version, ledger, GateSettings(mode=mode), tmp_path, **how)

    return gate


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


@pytest.mark.parametrize(("change", "outcome"), [(0.001, "promoted"), (0.01, "refused")])
def test_new_defaults_must_only_not_be_clearly_worse(add, gate, change, outcome):
    gate(add(USUAL_LOSS, chosen=[]))
    decision = gate(add(USUAL_LOSS + change + NOISE, width=2, chosen=[]))
    assert (decision.outcome, "defaults" in decision.reason) == (outcome, True)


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


def test_a_ranker_trained_on_shuffled_labels_is_refused(add, gate, dataset, ranker):
    def decision(model, data):
        report, _ = evaluate_ranker(model, data, EvaluationSettings())
        return gate(add(USUAL_LOSS, report=report))

    for seed in range(3):
        table = dataset.table.with_columns(pl.col("label").shuffle(seed))
        shuffled = replace(dataset, table=table)
        model = train_ranker(shuffled, RankerSettings(**TINY_RANKER), seed)[0]
        refusal = decision(model, shuffled)
        assert (refusal.outcome, "base rate" in refusal.reason) == ("refused", True)
    assert decision(ranker, dataset).outcome == "promoted"


def test_a_win_over_the_floor_must_be_clear(add, gate):
    lucky = add(USUAL_LOSS).trial.report.model_copy(
        update={"over_floor": Estimate(value=-0.01, low=-0.03, high=0.01)}
    )
    assert "within noise" in gate(add(USUAL_LOSS, report=lucky)).reason


@pytest.mark.parametrize(
    ("usage", "lost", "outcome"),
    [(0.9, 0.5, "promoted"), (0.01, 0.5, "refused"), (0.01, 0, "promoted")],
)
def test_a_collapsed_codebook_is_refused(add, gate, usage, lost, outcome):
    others = dict.fromkeys(
        ("perplexity", "residual_norm", "time_dependence", "text_dependence"), ()
    )
    health = Health(usage=[1, usage], reconstruction_error=lost, id_collisions=0, **others)
    assert gate(add(USUAL_LOSS, codebook=health)).outcome == outcome


def test_a_refresh_that_did_harm_is_refused(add, gate, dataset, ranker, tmp_path):
    for rate, outcome in ((3e-3, "promoted"), (1.0, "refused")):
        copy = ranker.with_facts(ranker.facts)
        copy.network.settings = copy.settings.model_copy(update={"learning_rate": rate})
        fresh, folder = refresh_ranker(copy, dataset, seed=0)[0], tmp_path / outcome
        ROLES["ranker"].store(fresh, folder, dataset)
        ROLES["ranker"].refresh_outcomes(fresh, ranker, dataset).write_parquet(folder / REFRESH)
        decision = gate(add(USUAL_LOSS, test_hash=outcome, location=folder))
        assert decision.outcome == outcome
    assert "refreshed weights gain -" in decision.reason


def test_an_earlier_formats_refresh_gain_still_counts(add, gate, bundles, tmp_path):
    folder = shutil.copytree(bundles["ranker"], tmp_path / "older")
    harm = Estimate(value=-0.2, low=-0.3, high=-0.1)
    write_manifest(folder, read_manifest(folder).model_copy(update={"refresh_gain": harm}))
    assert "refreshed weights gain -0.2000" in gate(add(USUAL_LOSS, location=folder)).reason


def test_in_manual_mode_a_run_only_proposes(ledger, add, gate):
    version = add(USUAL_LOSS)
    assert gate(version, "manual", by_hand=False).outcome == "proposed"
    assert ledger.aliases("ranker") == {"champion": None, "previous": None, "challenger": 1}
    assert gate(version, "manual").outcome == "promoted"
    assert ledger.champion("ranker") == version


def test_each_rollback_goes_further_back(ledger, add, gate, tmp_path):
    for day in "abc":
        gate(add(USUAL_LOSS, test_hash=day))
    assert roll_back("ranker", ledger, tmp_path, None).version == 2
    gate(add(USUAL_LOSS, test_hash="d"))
    assert [roll_back("ranker", ledger, tmp_path, None).version for _ in range(2)] == [2, 1]
    with pytest.raises(ChronoRecError, match="no earlier champion"):
        roll_back("ranker", ledger, tmp_path, None)


def test_a_rollback_passes_over_versions_with_the_same_weights(ledger, add, gate, tmp_path):
    def with_more_items(version):
        number = len(ledger.versions("ranker")) + 1
        copy = version.model_copy(update={"number": number, "fingerprint": str(number)})
        ledger.add_version(copy)
        return copy

    for day in "ab":
        gate(version := add(USUAL_LOSS, test_hash=day))
        gate(with_more_items(version))
    assert roll_back("ranker", ledger, tmp_path, None).version == 2
    with pytest.raises(ChronoRecError, match="no earlier champion"):
        roll_back("ranker", ledger, tmp_path, None)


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
    with Ledger(tmp_path / "ledger.db").engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_newer_ledger_is_refused(ledger, tmp_path):
    with sqlite3.connect(tmp_path / "ledger.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(ChronoRecError, match="Upgrade ChronoRec"):
        Ledger(tmp_path / "ledger.db")
