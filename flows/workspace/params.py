"""params.yaml, and its validated form."""

import io
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ...components.algorithm import Algorithm
from ...components.codebook.settings import EmbedSettings
from ...components.data.settings import DataSettings, SplitSettings
from ...components.errors import ChronoRecError, describe_invalid
from ...components.evaluation.settings import EvaluationSettings
from ...components.kinds import Kind
from ...components.monitoring.settings import CheckSettings
from ...components.roles import ROLES
from ...components.settings import Settings
from ...registry.settings import GateSettings

INCUMBENT = "incumbent"
HEADER = (
    "# ChronoRec's settings. After a change, `chronorec run` redoes only what depends on it.\n"
    "# What is left out takes its default. `chronorec settings` lists them all.\n"
)


def _variant_name(name: str) -> str:
    # It becomes part of a path and of a stage's command.
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise ValueError("a variant's name is a lower-case letter, then letters, digits, - or _")
    if name == INCUMBENT:
        raise ValueError("this name is kept for the champion's settings")
    return name


VariantName = Annotated[str, AfterValidator(_variant_name)]
GeneratorVariant = Annotated[
    SerializeAsAny[Algorithm],
    BeforeValidator(lambda given: ROLES["generator"].algorithms.parse(given)),
]
RankerVariant = Annotated[
    SerializeAsAny[Algorithm],
    BeforeValidator(lambda given: ROLES["ranker"].algorithms.parse(given)),
]


class AlertSettings(Settings):
    webhook: str | None = Field(default=None, pattern=r"^https?://")
    """Gets a JSON POST on a failure, refusal or alarm. Keep a secret URL in CHRONOREC_WEBHOOK."""


def _command(words: str) -> str:
    if not shlex.split(words):
        raise ValueError("it is blank. Write null for no launcher")
    return words


class ComputeSettings(Settings):
    """Changing these retrains nothing."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where models train. auto takes a GPU if torch finds one."""
    mixed_precision: bool = True
    """Trains, and embeds text, partly in bfloat16 where the hardware has it."""
    launcher: Annotated[str, AfterValidator(_command)] | None = None
    """Shares each training among processes, as in: torchrun --standalone --nproc-per-node 4"""
    checkpoint_seconds: float = Field(default=60, ge=0)
    """How often a training saves its state, so that it can resume."""


class Params(Settings):
    seed: int = Field(default=0, ge=0, lt=2**32)
    workers: int | None = Field(default=None, ge=1)
    """Stages that run at once, sharing the cores. With null, one for each variant and core."""
    data: DataSettings
    split: SplitSettings = SplitSettings()
    embed: EmbedSettings = EmbedSettings()
    generators: dict[VariantName, GeneratorVariant]
    """Variants, by name. A setting that is left out takes its default. {} trains none."""
    rankers: dict[VariantName, RankerVariant]
    evaluation: EvaluationSettings = EvaluationSettings()
    compute: ComputeSettings = ComputeSettings()
    gate: GateSettings = GateSettings()
    checks: CheckSettings = CheckSettings()
    alerts: AlertSettings = AlertSettings()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.generators and not self.rankers:
            raise ValueError("generators and rankers are both empty, so there is nothing to train")
        for role in ROLES.values():
            for name, variant in getattr(self, role.section).items():
                if misfit := variant.misfit(self.data):
                    raise ValueError(f"{role.section}.{name}.{misfit}")
        return self

    def variant_names(self, model: Kind) -> list[str]:
        return list(getattr(self, ROLES[model].section))


def read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(path)
    except YAMLError as error:
        raise ChronoRecError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def to_yaml(content: object) -> str:
    text, yaml = io.StringIO(), YAML(typ="safe")
    yaml.default_flow_style = False
    yaml.dump(content, text)
    return text.getvalue()


def validate_params(content: object, where: str) -> Params:
    try:
        return Params.model_validate(content)
    except ValidationError as error:
        raise ChronoRecError(f"{where}: {describe_invalid(error)}") from None
