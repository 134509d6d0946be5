"""The checks that a version must pass to be served."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..components.answering.bundle import REFRESH, read_manifest
from ..components.check import Check
from ..components.codebook.health import Health
from ..components.evaluation.bootstrap import UserScores, estimate
from ..components.evaluation.report import Estimate, Report
from ..components.roles import ROLES
from .bundles import local_bundle
from .ledger import Ledger
from .records import Trial, Version
from .settings import GateSettings

ANSWERS = "loads and answers"
ANSWERED = Check(name=ANSWERS, passed=True, detail="the stored version answers")
SETTINGS = "settings"
_LOSSLESS = 0.05


def judge(
    version: Version,
    answers: Check,
    champion: Version | None,
    ledger: Ledger,
    settings: GateSettings,
    root: Path,
) -> list[Check]:
    """`answers` is what `loads_and_answers` said of the version."""
    checks = [answers]
    if answers.passed and (gain := _refresh_gain(root / version.location)):
        checks.append(_refresh_did_no_harm(gain, version.trial.report))
    return judge_trial(version.trial, champion, ledger, settings, checks)


def judge_trial(
    trial: Trial,
    champion: Version | None,
    ledger: Ledger,
    settings: GateSettings,
    of_its_version: Sequence[Check] = (),
) -> list[Check]:
    checks = [_beats_floor(trial), _enough_users(trial, settings), *of_its_version]
    if trial.codebook:
        checks.append(_healthy(trial.codebook, settings))
    if champion:
        checks.append(_earns_the_change(trial, champion.trial, ledger))
    return checks


def paired_changes(ledger: Ledger, trials: Sequence[Trial], reference: Trial) -> list[Estimate]:
    """In the primary metric, from the reference to each trial."""
    if any(trial.test_hash != reference.test_hash for trial in trials):
        raise ValueError("Trials on different test data cannot be paired.")
    theirs, *ours = (UserScores.from_bytes(ledger.user_scores(one)) for one in (reference, *trials))
    return estimate([one.minus(theirs) for one in ours]) if ours else []


def loads_and_answers(version: Version, ledger: Ledger, root: Path) -> Check:
    from ..components.answering.loading import load_predictor

    bundle = local_bundle(root, ledger, version)
    try:
        load_predictor(bundle).probe()
    except Exception as error:  # whatever stops it here would stop it in service
        detail = f"the stored version does not load and answer: {error}"
        return Check(name=ANSWERS, passed=False, detail=detail)
    return ANSWERED


def _beats_floor(trial: Trial) -> Check:
    """Clearly, or a model that learned nothing would pass half the time."""
    report = trial.report
    name = f"beats {report.floor}"
    if trial.settings.get("algorithm") == report.floor.replace(" ", "-"):
        return Check(name=name, passed=True, detail=f"it is {report.floor} itself")
    floor = report.test[report.floor][report.primary].value
    detail = (
        f"{report.primary} is {trial.primary.value:.4f}, against {floor:.4f} for {report.floor}"
    )
    passed = report.gain(trial.primary.value) > report.gain(floor)
    if passed and report.over_floor and report.verdict(report.over_floor) != "better":
        passed, detail = False, f"{detail}, which is within noise"
    return Check(name=name, passed=passed, detail=detail)


def _enough_users(trial: Trial, settings: GateSettings) -> Check:
    return Check(
        name="enough test users",
        passed=trial.report.users >= settings.min_test_users,
        detail=f"the test window has {trial.report.users:,} users, and gate.min_test_users is "
        f"{settings.min_test_users:,}",
    )


def _healthy(codebook: Health, settings: GateSettings) -> Check:
    """Few codes are enough where they lose next to nothing, as when items share a few texts."""
    usage, lost = min(codebook.usage), codebook.reconstruction_error
    return Check(
        name="healthy codebook",
        passed=usage >= settings.min_code_usage or lost <= _LOSSLESS,
        detail=f"{usage:.0%} of the codes of the codebook's worst level are in use, and "
        f"gate.min_code_usage is {settings.min_code_usage:.0%}",
    )


def _refresh_gain(bundle: Path) -> Estimate | None:
    """None for format 1, which did not measure it, and where the refresh trained no weights."""
    manifest = read_manifest(bundle)
    if not (bundle / REFRESH).exists():
        return manifest.refresh_gain
    return ROLES[manifest.kind].refresh_gain(pl.read_parquet(bundle / REFRESH, glob=False))


def _refresh_did_no_harm(gain: Estimate, report: Report) -> Check:
    return Check(
        name="refresh",
        passed=gain.high >= 0,
        detail=f"on the test window, the refreshed weights gain {_with_interval(gain)} in "
        f"{report.primary} over the evaluation weights",
    )


def _earns_the_change(trial: Trial, champion: Trial, ledger: Ledger) -> Check:
    """Compares settings on equal data. The champion's own weights may have seen the test window."""
    if trial.settings == champion.settings:
        return Check(name=SETTINGS, passed=True, detail="it has the champion's settings")
    beside = ledger.trials_on(trial.model, trial.test_hash)
    yardstick = next((other for other in beside if other.settings == champion.settings), None)
    if yardstick is None:
        detail = "the champion's settings were never evaluated on its test data"
        return Check(name=SETTINGS, passed=False, detail=detail)
    (change,) = paired_changes(ledger, [trial], yardstick)
    verdict = trial.report.verdict(change)
    figure = f"{trial.report.primary} changes by {_with_interval(change)}"
    if trial.only_defaults_differ(champion):
        found = "clearly worse" if verdict == "worse" else "not clearly worse"
        detail = f"this release's defaults are {found} than the champion's settings: {figure}"
        return Check(name=SETTINGS, passed=verdict != "worse", detail=detail)
    found = verdict.replace("cannot tell", "not clearly better")
    detail = f"its settings are {found} than the champion's: {figure}"
    return Check(name=SETTINGS, passed=verdict == "better", detail=detail)


def _with_interval(change: Estimate) -> str:
    return f"{change.value:+.4f} (95% interval {change.low:+.4f} to {change.high:+.4f})"
