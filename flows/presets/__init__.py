"""The papers' experiments, by the name that `run --preset` takes."""

from typing import Any, NamedTuple

from ...components.algorithm import Algorithm
from ...components.errors import ChronoRecError
from ...components.kinds import Kind
from ...components.roles import ROLES
from . import chronoid, dte


class Preset(NamedTuple):
    model: Kind
    tables: dict[str, list[str]]
    """The variants in each of the paper's tables."""
    settings: dict[str, dict[str, Any]]

    def variants(self) -> dict[str, Algorithm]:
        parse = ROLES[self.model].algorithms.parse
        names = (name for table in self.tables.values() for name in table)
        return {name: parse(self.settings[name]) for name in names}


PRESETS = {
    **{name: Preset("generator", one, chronoid.VARIANTS) for name, one in chronoid.TABLES.items()},
    "dte": Preset("ranker", dte.TABLES, dte.VARIANTS),
}


def require_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise ChronoRecError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name]
