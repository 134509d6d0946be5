"""Gathering a variant's results from the stages' outputs."""

from importlib import metadata

from ...components.codebook.health import Health
from ...components.evaluation.report import Report
from ...components.kinds import Kind
from ...components.roles import ROLES
from ...components.runtime.files import digest, digest_files
from ...components.settings import flatten
from ...registry.records import Trial
from ..workspace.folder import Workspace
from ..workspace.params import INCUMBENT, read_yaml
from .plan import Plan


def read_trial(workspace: Workspace, plan: Plan, model: Kind, variant: str) -> tuple[Trial, bytes]:
    """The trial, and its test users' scores."""
    evaluation = workspace.output(f"evaluate_{model}@{variant}")
    test_data = digest_files(workspace.output("split") / "all")
    has_ids = plan.variant(model, variant).uses_ids
    trial = Trial(
        model=model,
        variant=variant,
        settings=plan.variants(model)[variant],
        chosen=_chosen(workspace, model, variant),
        seed=plan.seed,
        simulated=plan.data.simulated,
        data_hash=digest_files(workspace.output("ingest")),
        test_hash=digest(test_data, plan.evaluation.model_dump()),
        inputs_hash=plan.inputs_hash(model),
        code_version=f"{metadata.version('chronorec')}+{plan.code[model]}",
        report=Report.model_validate_json((evaluation / "report.json").read_bytes()),
        codebook=Health(**workspace.report(f"codebook@{variant}")) if has_ids else None,
        feed=workspace.feed(),
        latency_ms=workspace.report(f"evaluate_{model}@{variant}").get("latency_ms"),
        curve=workspace.report(f"{model}@{variant}")["curve"],
    )
    return trial, (evaluation / "user_scores.bin").read_bytes()


def _chosen(workspace: Workspace, model: Kind, variant: str) -> list[str]:
    """All of a preset's settings count as chosen."""
    if variant == INCUMBENT and (champion := workspace.ledger.champion(model)):
        return champion.trial.chosen or []
    section = ROLES[model].section
    written = workspace.params().model_dump(mode="json", exclude_unset=True)[section]
    extra = read_yaml(workspace.extra_variants_file)[section]
    return [name for name, _ in flatten((extra | written)[variant])]
