"""`run` and `promote`: take the workspace's lock, and start a flow if there is work for one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..components.errors import ChronoRecError
from ..components.files import digest, digest_files
from ..components.kinds import Kind, require_kind
from .outcome import RunOutcome
from .params import INCUMBENT
from .plan import Plan, Variants, write_extra_variants
from .prefect_server import prefect_api
from .presets import require_preset
from .serving import require_version
from .workspace import PathName, Workspace


def run(workspace: PathName = ".", preset: str | None = None) -> RunOutcome:
    """Train, evaluate, register and promote. Only what has changed is done again.

    A preset's variants are evaluated as well. Only those in params.yaml are put forward.
    """
    opened = Workspace.open(workspace)
    with opened.locked():
        opened.install_graph()
        params = opened.params()
        plan = Plan.of(params, opened)
        extra = _preset_variants(preset, plan) if preset else {}
        inputs = digest(
            plan.model_dump(mode="json"),
            params.gate.model_dump(),
            extra,
            digest_files(opened.graph_file),
        )
        # Checked before Prefect starts, which takes seconds.
        if opened.state().get("last_run") == inputs and not opened.ledger.unmirrored():
            return RunOutcome()
        with _flow_context(opened, plan, extra):
            from .retraining import retrain

            outcome = retrain(opened.root)
        opened.remember(last_run=inputs)
    return outcome


def promote(
    workspace: PathName,
    model: Kind,
    target: str | int,
    *,
    reason: str | None = None,
    force: bool = False,
) -> RunOutcome:
    """Put a variant, or a version by its number, through the gate.

    The outcome holds no decision if the target is the champion already.
    """
    model, opened = require_kind(model), Workspace.open(workspace)
    if force and not (reason or "").strip():
        raise ChronoRecError("Overriding the gate needs a reason. Add --reason.")
    with opened.locked():
        if str(target).isdecimal():
            return _promote_version(opened, model, int(target), reason, force)
        opened.install_graph()
        plan, extra = Plan.of(opened.params(), opened), {}
        if target not in plan.variants(model):
            extra[str(target)] = _evaluated_earlier(opened, plan, model, str(target))
        with _flow_context(opened, plan, {model: extra}):
            from .retraining import promote_variant

            return promote_variant(opened.root, model, str(target), reason, force)


def _preset_variants(preset: str, plan: Plan) -> Variants:
    chosen = require_preset(preset)
    variants = {name: one.model_dump(mode="json") for name, one in chosen.variants().items()}
    own = plan.variants(chosen.model)
    if taken := [name for name in own if name in variants and variants.pop(name) != own[name]]:
        raise ChronoRecError(
            f"The preset {preset} has its own variant {taken[0]!r}. Rename the one in params.yaml."
        )
    return {chosen.model: variants}


def _evaluated_earlier(workspace: Workspace, plan: Plan, model: Kind, name: str) -> dict[str, Any]:
    """The settings of a variant that a preset or an earlier params.yaml had."""
    earlier = {trial.variant: trial.settings for trial in workspace.ledger.latest_trials(model)}
    earlier.pop(INCUMBENT, None)
    if name not in earlier:
        known = ", ".join(plan.variants(model) | earlier) or "none"
        raise ChronoRecError(f"There is no {model} variant {name!r}. There are: {known}.")
    return earlier[name]


def _promote_version(
    workspace: Workspace, model: Kind, number: int, reason: str | None, force: bool
) -> RunOutcome:
    ledger, outcome = workspace.ledger, RunOutcome()
    version = require_version(workspace, model, number)

    from ..registry.mlflow_store import MlflowStore
    from ..registry.promotion import consider
    from ..registry.versions import mirror_aliases

    if ledger.champion(model) != version:
        settings = workspace.params().gate
        decision = consider(version, ledger, settings, workspace.root, reason=reason, force=force)
        outcome.decisions.append(decision)
    mirror_aliases(MlflowStore(workspace.root), ledger)
    return outcome


@contextmanager
def _flow_context(workspace: Workspace, plan: Plan, extra: Variants) -> Iterator[None]:
    # A run that fails halfway must not pass for the one before it.
    workspace.remember(last_run=None)
    write_extra_variants(workspace, plan, extra)
    with prefect_api(workspace.private / "prefect"):
        yield
