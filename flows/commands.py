"""`run` and `promote`: take the workspace's lock, and start a flow if there is work for one."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..components.errors import ChronoRecError
from ..components.files import digest, digest_files
from ..components.kinds import Kind, require_kind
from .outcome import RunOutcome
from .plan import Plan, write_incumbents
from .prefect_server import prefect_api
from .serving import require_version
from .workspace import PathName, Workspace


def run(workspace: PathName = ".") -> RunOutcome:
    """Train, evaluate, register and promote. Only what has changed is done again."""
    opened = Workspace.open(workspace)
    with opened.locked():
        opened.install_graph()
        params = opened.params()
        plan = Plan.of(params, opened.root)
        inputs = digest(
            plan.model_dump(mode="json"), params.gate.model_dump(), digest_files(opened.graph_file)
        )
        # Checked before Prefect starts, which takes seconds.
        if opened.state().get("last_run") == inputs and not opened.ledger.unmirrored():
            return RunOutcome()
        with _flow_context(opened, plan):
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
        plan = Plan.of(opened.params(), opened.root)
        if target not in plan.variants(model):
            raise ChronoRecError(
                f"There is no {model} variant {target!r}. params.yaml has: "
                f"{', '.join(plan.variants(model)) or 'none'}."
            )
        with _flow_context(opened, plan):
            from .retraining import promote_variant

            return promote_variant(opened.root, model, str(target), reason, force)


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
def _flow_context(workspace: Workspace, plan: Plan) -> Iterator[None]:
    # A run that fails halfway must not pass for the one before it.
    workspace.remember(last_run=None)
    write_incumbents(workspace, plan)
    with prefect_api(workspace.private / "prefect"):
        yield
