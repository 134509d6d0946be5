"""`run`. A flow is started only if there is work for one."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from ...components.errors import ChronoRecError
from ...components.kinds import KINDS
from ...components.runtime.files import digest, digest_files
from ..execution.environment import warm_stages
from ..operations.reporting import reported
from ..operations.verification import answers
from ..pipeline.plan import Plan, Variants, write_extra_variants
from ..presets import Preset, require_preset
from ..releases.outcome import RunOutcome
from ..workspace.folder import PathName, Workspace
from .prefect_server import prefect_api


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
    return reported(opened, lambda: run_once(opened, chosen, accept_data))


def run_once(
    workspace: Workspace, preset: Preset | None = None, accept_data: str | None = None
) -> RunOutcome:
    with workspace.locked("run failed"):
        workspace.upgrade()
        params = workspace.params()
        if params.data.database:
            from ..sources.snapshots import (
                renew_snapshots,  # late, since a run may have nothing to do
            )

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
        with flow_context(workspace, plan, extra):
            from .retraining import retrain

            outcome = retrain(workspace.root, accept_data)
        workspace.remember(last_run=inputs)
    return outcome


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


@contextmanager
def flow_context(workspace: Workspace, plan: Plan, extra: Variants) -> Iterator[None]:
    # A run that fails halfway must not pass for the one before it.
    workspace.remember(last_run=None)
    write_extra_variants(workspace, plan, extra)
    with warm_stages(workspace), prefect_api(workspace.private / "prefect"):
        yield
