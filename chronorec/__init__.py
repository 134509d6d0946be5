"""ChronoRec: from a timestamped event log to a promoted, time-aware recommender."""

from importlib import import_module
from typing import TYPE_CHECKING

from .components.errors import ChronoRecError
from .components.quiet import quiet_libraries

if TYPE_CHECKING:
    from .components.data.simulate import Simulation, simulate
    from .flows.catalog import add_items, block, blocked, unblock
    from .flows.commands import promote, run
    from .flows.comparison import compare, history
    from .flows.create import init
    from .flows.demo import init_simulated
    from .flows.serving import explain, load, rank, recommend

quiet_libraries()

# Imported on first use, so that importing a component does not load Prefect.
_EXPORTS = {
    ".components.data.simulate": ("Simulation", "simulate"),
    ".flows.catalog": ("add_items", "block", "blocked", "unblock"),
    ".flows.commands": ("promote", "run"),
    ".flows.comparison": ("compare", "history"),
    ".flows.create": ("init",),
    ".flows.demo": ("init_simulated",),
    ".flows.serving": ("explain", "load", "rank", "recommend"),
}
__all__ = [
    "ChronoRecError",
    "Simulation",
    "add_items",
    "block",
    "blocked",
    "compare",
    "explain",
    "history",
    "init",
    "init_simulated",
    "load",
    "promote",
    "rank",
    "recommend",
    "run",
    "simulate",
    "unblock",
]


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
