"""`promote`: putting a variant or a version through the gate."""

from typing import Any

from ...components.errors import ChronoRecError
from ...components.kinds import Kind, require_kind
from ...registry.promotion import consider
from ..orchestration.run import flow_context
from ..pipeline.plan import Plan
from ..serving.loading import require_version
from ..workspace.folder import PathName, Workspace
from ..workspace.params import INCUMBENT
from .outcome import RunOutcome


def promote(
    workspace: PathName,
    model: Kind,
    target: str | int,
    *,
    reason: str | None = None,
    force: bool = False,
    seen: int | None = None,
) -> RunOutcome:
    """Put a variant, or a version by its number, through the gate.

    The outcome holds no decision if the target is the champion already. With `seen`, nothing is
    changed unless `history` still has that many decisions on the model.
    """
    model, opened = require_kind(model), Workspace.open(workspace)
    if force and not (reason or "").strip():
        raise ChronoRecError("Overriding the gate needs a reason. Add --reason.")
    opened.require_trainer()
    with opened.locked("promotion failed", model=model):
        opened.ledger.require_seen(model, seen)
        if str(target).isdecimal():
            return _promote_version(opened, model, int(target), reason, force, seen)
        opened.upgrade()
        plan, extra = Plan.of(opened.params(), opened), {}
        if target not in plan.variants(model):
            extra[str(target)] = _evaluated_earlier(opened, plan, model, str(target))
        with flow_context(opened, plan, {model: extra}):
            from ..orchestration.retraining import promote_variant

            return promote_variant(opened.root, model, str(target), reason, force, seen)


def _evaluated_earlier(workspace: Workspace, plan: Plan, model: Kind, name: str) -> dict[str, Any]:
    """The settings of a variant that a preset or an earlier params.yaml had."""
    earlier = {trial.variant: trial.settings for trial in workspace.ledger.latest_trials(model)}
    earlier.pop(INCUMBENT, None)
    if name not in earlier:
        known = ", ".join(plan.variants(model) | earlier) or "none"
        raise ChronoRecError(f"There is no {model} variant {name!r}. There are: {known}.")
    return earlier[name]


def _promote_version(
    workspace: Workspace,
    model: Kind,
    number: int,
    reason: str | None,
    force: bool,
    seen: int | None,
) -> RunOutcome:
    ledger, outcome = workspace.ledger, RunOutcome()
    version = require_version(workspace, model, number)

    if ledger.champion(model) != version:
        settings = workspace.params().gate
        decision = consider(
            version, ledger, settings, workspace.root, reason=reason, force=force, seen=seen
        )
        outcome.decisions.append(decision)
    from .registering import mirror_if_possible  # late, since MLflow takes seconds to import

    mirror_if_possible(workspace)
    return outcome
