"""`run`, `promote` and `rollback`. A flow is started only if there is work for one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from typing import Any

from ..components.errors import ChronoRecError
from ..components.files import digest, digest_files
from ..components.kinds import KINDS, Kind, require_kind
from ..registry.records import Decision
from .disk import make_room
from .outcome import RunOutcome
from .oversight import overseen
from .params import INCUMBENT
from .plan import Plan, Variants, write_extra_variants
from .prefect_server import prefect_api
from .presets import Preset, require_preset
from .serving import require_version
from .stage_environment import warm_stages
from .verification import answers
from .workspace import PathName, Workspace

log = logging.getLogger("chronorec")


def run(
    workspace: PathName = ".", preset: str | None = None, *, accept_data: str | None = None
) -> RunOutcome:
    """Train, evaluate, register and promote. Only what has changed is done again.

    A preset's variants are evaluated as well. Only those in params.yaml are put forward.
    `accept_data` is the reason for training on data that fails its checks.
    """
    opened, chosen = Workspace.open(workspace), require_preset(preset) if preset else None
    if accept_data is not None and not accept_data.strip():
        raise ChronoRecError("Overriding the data checks needs a reason.")
    return overseen(opened, lambda: run_once(opened, chosen, accept_data))


def run_once(
    workspace: Workspace, preset: Preset | None = None, accept_data: str | None = None
) -> RunOutcome:
    with workspace.locked("run failed"):
        workspace.upgrade()
        params = workspace.params()
        if params.data.database:
            from .snapshots import renew_snapshots  # late, since a run may have nothing to do

            renew_snapshots(workspace, params.data.database)
        plan = Plan.of(params, workspace)
        extra = _preset_variants(preset, plan) if preset else {}
        inputs = digest(
            plan.model_dump(mode="json"),
            params.gate.model_dump(),
            extra,
            digest_files(workspace.graph_file),
            metadata.version("mlflow"),  # a run migrates its store
        )
        # Checked before Prefect starts, which takes seconds.
        if workspace.state().get("last_run") == inputs and not _needs_mending(workspace):
            return RunOutcome()
        with _flow_context(workspace, plan, extra):
            from .retraining import retrain

            outcome = retrain(workspace.root, accept_data)
        workspace.remember(last_run=inputs)
    return outcome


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
        with _flow_context(opened, plan, {model: extra}):
            from .retraining import promote_variant

            return promote_variant(opened.root, model, str(target), reason, force, seen)


def rollback(
    workspace: PathName, model: Kind, *, reason: str | None = None, seen: int | None = None
) -> Decision:
    """Serve the champion before this one. It does not wait for a run, and no run undoes it.

    A running test of the version is stopped too. `seen` is as in `promote`.
    """
    from ..registry.promotion import roll_back

    opened = Workspace.open(workspace)
    make_room(opened)
    ledger = opened.ledger
    ledger.require_seen(require_kind(model), seen)
    decision = roll_back(model, ledger, opened.root, reason, seen)
    trial_of = ledger.trial_fingerprints(model)
    rolled_back = {n for n, trial in trial_of.items() if trial == trial_of[decision.previous or 0]}
    for test in ledger.experiments.running():
        if test.model == model and rolled_back & set(test.versions):
            ledger.experiments.stop(test.name)
            ledger.notes.add("test", f"{test.name} stopped by the rollback of one of its versions")
            log.info("The test %s had that version, and was stopped.", test.name)
    _mirror_if_possible(opened)
    return decision


def _needs_mending(workspace: Workspace) -> bool:
    champions = filter(None, map(workspace.ledger.champion, KINDS))
    is_sound = all(answers(workspace, champion).passed for champion in champions)
    return bool(workspace.ledger.unmirrored()) or not is_sound


def _preset_variants(chosen: Preset, plan: Plan) -> Variants:
    variants = {name: one.model_dump(mode="json") for name, one in chosen.variants().items()}
    own = plan.variants(chosen.model)
    if taken := [name for name in own if name in variants and variants.pop(name) != own[name]]:
        raise ChronoRecError(
            f"The preset has its own variant {taken[0]!r}. Rename the one in params.yaml."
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
    workspace: Workspace,
    model: Kind,
    number: int,
    reason: str | None,
    force: bool,
    seen: int | None,
) -> RunOutcome:
    ledger, outcome = workspace.ledger, RunOutcome()
    version = require_version(workspace, model, number)

    from ..registry.promotion import consider

    if ledger.champion(model) != version:
        settings = workspace.params().gate
        decision = consider(
            version, ledger, settings, workspace.root, reason=reason, force=force, seen=seen
        )
        outcome.decisions.append(decision)
    _mirror_if_possible(workspace)
    return outcome


def _mirror_if_possible(workspace: Workspace) -> None:
    """The ledger has decided, so the command has succeeded whatever MLflow does."""
    from ..registry.aliases import mirror_aliases
    from ..registry.mlflow_store import MlflowStore

    try:
        mirror_aliases(MlflowStore(workspace.root), workspace.ledger)
    except (ChronoRecError, OSError) as error:
        log.warning("%s. The next run will bring its aliases up to date.", error)


@contextmanager
def _flow_context(workspace: Workspace, plan: Plan, extra: Variants) -> Iterator[None]:
    # A run that fails halfway must not pass for the one before it.
    workspace.remember(last_run=None)
    write_extra_variants(workspace, plan, extra)
    with warm_stages(workspace), prefect_api(workspace.private / "prefect"):
        yield
