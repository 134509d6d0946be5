"""Putting a version through the gate or rolling one back, and recording the decision."""

from datetime import UTC, datetime
from pathlib import Path

from ..components.check import Check
from ..components.errors import ChronoRecError
from ..components.kinds import Kind
from .gate import ANSWERS, judge, loads_and_answers
from .ledger import Ledger
from .records import Decision, Outcome, Version, current_user
from .settings import GateSettings


def consider(
    version: Version,
    ledger: Ledger,
    settings: GateSettings,
    root: Path,
    *,
    by_hand: bool = True,
    reason: str | None = None,
    force: bool = False,
    seen: int | None = None,
) -> Decision:
    """`force` overrides every check but one: a version that cannot answer is never served."""
    champion = ledger.champion(version.model)
    answers = loads_and_answers(version, ledger, root)
    evidence = judge(version, answers, champion, ledger, settings, root)
    failed = [check for check in evidence if not check.passed]
    outcome: Outcome
    if not failed:
        outcome = "promoted" if by_hand or settings.mode == "auto" else "proposed"
        why = reason or (evidence[-1].detail if champion else "it is the first to pass the gate")
    elif force and reason and all(check.name != ANSWERS for check in failed):
        outcome, why = "forced", reason
    else:
        outcome, why = "refused", "; ".join(check.detail for check in failed)
    return _decide(ledger, version, champion, outcome, why, evidence, by_hand, seen)


def is_settled(version: Version, ledger: Ledger, settings: GateSettings) -> bool:
    """Whether a run should leave it alone: it serves, waits for a person, or one replaced it."""
    decisions, trials = ledger.decisions(version.model), ledger.trial_fingerprints(version.model)
    swaps = [decision for decision in decisions if decision.is_swap]
    served = [decision.version for decision in swaps]
    if version.number in served and (version.number == served[-1] or swaps[-1].by_hand):
        return True
    # By its trial, since a version that was freed would come back under a new number.
    rolled_back = {trials[d.previous] for d in swaps if d.outcome == "rolled back" and d.previous}
    last = [(decision.outcome, decision.version) for decision in decisions[-1:]]
    waits = settings.mode == "manual" and last == [("proposed", version.number)]
    return waits or version.trial.fingerprint in rolled_back


def roll_back(
    model: Kind, ledger: Ledger, root: Path, reason: str | None, seen: int | None = None
) -> Decision:
    """To the last champion with other weights. A second rollback goes further back."""
    champion, number = ledger.champion(model), ledger.aliases(model)["previous"]
    target = None if number is None else ledger.find_version(model, number=number)
    if champion is None or target is None:
        raise ChronoRecError(f"There is no earlier champion {model} to roll back to.")
    check = loads_and_answers(target, ledger, root)
    if not check.passed:
        raise ChronoRecError(
            f"Nothing was rolled back to version {target.number}: {check.detail}. "
            f"Choose another with `chronorec promote {model} VERSION`."
        )
    why = reason or f"version {champion.number} was rolled back"
    return _decide(ledger, target, champion, "rolled back", why, [check], by_hand=True, seen=seen)


def _decide(
    ledger: Ledger,
    version: Version,
    champion: Version | None,
    outcome: Outcome,
    reason: str,
    evidence: list[Check],
    by_hand: bool,
    seen: int | None,
) -> Decision:
    decision = Decision(
        model=version.model,
        version=version.number,
        previous=champion.number if champion else None,
        outcome=outcome,
        by_hand=by_hand,
        who=current_user(),
        at=datetime.now(UTC),
        reason=reason,
        evidence=evidence,
    )
    ledger.decide(decision, seen)
    return decision
