"""The checks that a version must pass to be served."""

import math
from pathlib import Path

from ..components.evaluation.bootstrap import UserScores, estimate
from .ledger import Ledger
from .records import Check, Trial, Version
from .settings import GateSettings

ANSWERS = "loads and answers"
SETTINGS = "settings"


def judge(
    version: Version, champion: Version | None, ledger: Ledger, settings: GateSettings, root: Path
) -> list[Check]:
    trial = version.trial
    checks = [
        _beats_floor(trial),
        _enough_users(trial, settings),
        _answers(root / version.location),
    ]
    if champion:
        checks.append(_earns_the_change(trial, champion.trial, ledger))
    return checks


def _beats_floor(trial: Trial) -> Check:
    report = trial.report
    floor = report.test[report.floor][report.primary].value
    return Check(
        name=f"beats {report.floor}",
        passed=report.gain(trial.primary.value) > report.gain(floor),
        detail=f"{report.primary} is {trial.primary.value:.4f}, against {floor:.4f} for "
        f"{report.floor}",
    )


def _enough_users(trial: Trial, settings: GateSettings) -> Check:
    return Check(
        name="enough test users",
        passed=trial.report.users >= settings.min_test_users,
        detail=f"the test window has {trial.report.users:,} users, and gate.min_test_users is "
        f"{settings.min_test_users:,}",
    )


def _answers(bundle: Path) -> Check:
    from ..components.answering.loading import load_predictor

    try:
        predictor = load_predictor(bundle)
        is_ranker = predictor.manifest.kind == "ranker"
        candidates = predictor.lookup.item_ids[:5] if is_ranker else None
        users = (next(iter(predictor.lookup.spans)), None)
        answers = predictor.answer({"user_id": user, "candidates": candidates} for user in users)
        scores = [[item["score"] for item in answer["items"]] for answer in answers]
        passed = all(row and all(map(math.isfinite, row)) for row in scores)
        detail = "the stored version answers" if passed else "the stored version gives no scores"
    except Exception as error:  # whatever stops it here would stop it in service
        passed, detail = False, f"the stored version does not load and answer: {error}"
    return Check(name=ANSWERS, passed=passed, detail=detail)


def _earns_the_change(trial: Trial, champion: Trial, ledger: Ledger) -> Check:
    """Compares settings on equal data. The champion's own weights may have seen the test window."""
    if trial.settings == champion.settings:
        return Check(name=SETTINGS, passed=True, detail="it has the champion's settings")
    beside = ledger.trials_beside(trial)
    yardstick = next((other for other in beside if other.settings == champion.settings), None)
    if yardstick is None:
        detail = "the champion's settings were never evaluated on its test data"
        return Check(name=SETTINGS, passed=False, detail=detail)
    ours, theirs = (UserScores.from_bytes(ledger.user_scores(one)) for one in (trial, yardstick))
    (change,) = estimate([ours.minus(theirs)])
    report = trial.report
    worst, best = sorted([report.gain(change.low), report.gain(change.high)])
    verdict = "better" if worst > 0 else "worse" if best < 0 else "not clearly better"
    return Check(
        name=SETTINGS,
        passed=worst > 0,
        detail=f"its settings are {verdict} than the champion's: {report.primary} changes by "
        f"{change.value:+.4f} (95% interval {change.low:+.4f} to {change.high:+.4f})",
    )
