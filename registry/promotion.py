"""Putting a version through the gate, and recording the decision."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from .gate import ANSWERS, judge
from .ledger import Ledger
from .records import Decision, Version, current_user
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
) -> Decision:
    """`force` overrides every check but one: a version that cannot answer is never served."""
    champion = ledger.champion(version.model)
    evidence = judge(version, champion, ledger, settings, root)
    failed = [check for check in evidence if not check.passed]
    outcome: Literal["promoted", "forced", "refused"]
    if not failed:
        outcome = "promoted"
        why = reason or (evidence[-1].detail if champion else "it is the first to pass the gate")
    elif force and reason and all(check.name != ANSWERS for check in failed):
        outcome, why = "forced", reason
    else:
        outcome, why = "refused", "; ".join(check.detail for check in failed)
    decision = Decision(
        model=version.model,
        version=version.number,
        previous=champion.number if champion else None,
        outcome=outcome,
        by_hand=by_hand,
        who=current_user(),
        at=datetime.now(UTC),
        reason=why,
        evidence=evidence,
    )
    ledger.decide(decision)
    return decision
