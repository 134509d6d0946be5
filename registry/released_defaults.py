"""Up to 0.3.0 every setting was written out. These defaults tell which ones a user chose."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ..components.kinds import Kind
from ..components.roles import ROLES
from ..components.settings import flatten

FILE = Path(__file__).with_suffix(".yaml")
ANY_VARIANT = "any"


@cache
def released_defaults() -> dict[str, Any]:
    return dict(YAML(typ="safe").load(FILE))


def chosen_among(model: Kind, settings: Mapping[str, Any]) -> list[str]:
    """For a trial of those releases."""
    defaults = dict(flatten(released_defaults()[ROLES[model].section][ANY_VARIANT]))
    return [name for name, value in flatten(settings) if defaults.get(name, value) != value]
