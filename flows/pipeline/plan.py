"""The plan: everything that the stages depend on, in one file whose parts DVC compares."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from ...components.algorithm import Algorithm
from ...components.codebook.settings import EmbedSettings
from ...components.data.settings import DataSettings, SplitSettings
from ...components.evaluation.settings import EvaluationSettings
from ...components.kinds import KINDS, Kind
from ...components.roles import ROLES
from ...components.runtime.files import digest, digest_files, write_text
from ...components.settings import Settings
from ..sources.files import hash_when_finished
from ..workspace.folder import Workspace
from ..workspace.params import (
    INCUMBENT,
    ComputeSettings,
    GeneratorVariant,
    Params,
    RankerVariant,
    read_yaml,
    to_yaml,
)
from .new_defaults import in_effect

Variants = Mapping[Kind, Mapping[str, dict[str, Any]]]
"""Settings, by model and by variant."""

# What each group of stages runs, beyond the code that all share.
_CODE = {
    "data": [],
    "codebook": ["codebook", "content", "training"],
    **{str(name): ["algorithm.py", "roles/role.py", *role.code] for name, role in ROLES.items()},
    "evaluation": ["evaluation"],
    "bundle": ["answering/bundle.py"],
}


class Plan(Settings):
    seed: int
    data: DataSettings
    sources: str
    """A hash of the event and catalogue files, the feedback and the forgotten users."""
    files: str = ""
    """A hash of the files alone."""
    sizes: list[tuple[str, int]] = []  # no mapping, which YAML would sort
    """The event files, and how many bytes of each the hash covers. The rest is for the next run."""
    last_feedback: int = 0
    """The id of the newest collected event that the hash covers."""
    split: SplitSettings
    embed: EmbedSettings
    generators: dict[str, GeneratorVariant]
    rankers: dict[str, RankerVariant]
    evaluation: EvaluationSettings
    compute: ComputeSettings = ComputeSettings()
    code: dict[str, str]
    """Hashes, since a path into site-packages would tie dvc.lock to one machine."""

    @classmethod
    def of(cls, params: Params, workspace: Workspace) -> Self:
        content, sizes = hash_when_finished(params.data, workspace)
        store = workspace.ledger.feedback
        count, last = store.extent()
        given = params.model_dump(mode="json", include=set(cls.model_fields))
        for model in KINDS:
            variants = given[ROLES[model].section]
            variants |= {name: in_effect(workspace, model, one) for name, one in variants.items()}
        return cls(
            **given,
            sources=digest(content, count, last, sorted(store.forgotten())),
            files=content,
            sizes=list(sizes.items()),
            last_feedback=last,
            code=_code_hashes(),
        )

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        plan = read_yaml(workspace.plan_file)
        for variant in _variants_in(plan):
            if variant.get("codebook") is None:
                variant.pop("codebook", None)
        return cls.model_validate(plan)

    def variant(self, model: Kind, name: str) -> Algorithm:
        found: Algorithm = getattr(self, ROLES[model].section)[name]
        return found

    def variants(self, model: Kind) -> dict[str, dict[str, Any]]:
        return dict(self.model_dump(mode="json")[ROLES[model].section])

    def inputs_hash(self, model: Kind) -> str:
        """Of all that a trial of the model depends on, other than its variant's settings."""
        shared = {"seed", "data", "sources", "split", "embed", "evaluation"}
        code = [self.code[group] for group in (model, "evaluation", "bundle")]
        return digest(self.model_dump(mode="json", include=shared), code)


def write_plan(workspace: Workspace) -> None:
    plan = Plan.of(workspace.params(), workspace).model_dump(mode="json")
    for section, variants in read_yaml(workspace.extra_variants_file).items():
        plan[section] |= variants
    for variant in _variants_in(plan):  # DVC refuses a graph that names a missing param
        variant.setdefault("codebook", None)
    workspace.plan_file.parent.mkdir(exist_ok=True)
    write_text(workspace.plan_file, to_yaml(plan))


def write_extra_variants(workspace: Workspace, plan: Plan, extra: Variants) -> None:
    """Add them to the graph, and the champion's settings where the gate will need them afresh."""
    sections = {}
    for model in KINDS:
        champion, added = workspace.ledger.champion(model), dict(extra.get(model, {}))
        variants = plan.variants(model)
        if (
            champion
            and (variants or added)
            and champion.trial.settings not in variants.values()
            and champion.trial.inputs_hash != plan.inputs_hash(model)
        ):
            added[INCUMBENT] = champion.trial.settings
        sections[ROLES[model].section] = added
    write_text(workspace.extra_variants_file, to_yaml(sections))


def _variants_in(plan: dict[str, Any]) -> list[dict[str, Any]]:
    return [variant for role in ROLES.values() for variant in plan[role.section].values()]


def _code_hashes() -> dict[str, str]:
    from ... import components

    science = Path(components.__file__).parent
    shared = [Path(__file__).with_name("stages.py"), science / "arrays.py", science / "data"]
    return {
        group: digest_files(*shared, *(science / part for part in parts), pattern="*.py")
        for group, parts in _CODE.items()
    }
