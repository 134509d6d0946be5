"""ChronoRec: from a timestamped event log to a promoted, time-aware recommender."""

from importlib import import_module
from typing import TYPE_CHECKING

from .components.errors import ChronoRecError
from .components.quiet import quiet_libraries

if TYPE_CHECKING:
    from .app.dashboard.server import dashboard
    from .app.service.server import serve
    from .components.data.simulate import Simulation, simulate
    from .flows.backup import backup
    from .flows.catalog import add_items, block, blocked, unblock
    from .flows.cleanup import gc
    from .flows.commands import promote, rollback, run
    from .flows.comparison import compare, history, notes
    from .flows.create import init
    from .flows.demo import init_simulated
    from .flows.downloads import get_data
    from .flows.experiments import experiment_report, experiments, start_experiment, stop_experiment
    from .flows.forgetting import forget
    from .flows.health import doctor
    from .flows.inspection import inspect
    from .flows.listing import settings
    from .flows.restore import restore
    from .flows.schedule import schedule
    from .flows.scheduled import keep_fresh
    from .flows.serving import explain, load, rank, recommend

quiet_libraries()

# Imported on first use, so that importing a component does not load Prefect.
_EXPORTS = {
    ".app.dashboard.server": ("dashboard",),
    ".app.service.server": ("serve",),
    ".components.data.simulate": ("Simulation", "simulate"),
    ".flows.backup": ("backup",),
    ".flows.catalog": ("add_items", "block", "blocked", "unblock"),
    ".flows.cleanup": ("gc",),
    ".flows.commands": ("promote", "rollback", "run"),
    ".flows.comparison": ("compare", "history", "notes"),
    ".flows.create": ("init",),
    ".flows.demo": ("init_simulated",),
    ".flows.downloads": ("get_data",),
    ".flows.experiments": (
        "experiment_report",
        "experiments",
        "start_experiment",
        "stop_experiment",
    ),
    ".flows.forgetting": ("forget",),
    ".flows.health": ("doctor",),
    ".flows.inspection": ("inspect",),
    ".flows.listing": ("settings",),
    ".flows.restore": ("restore",),
    ".flows.schedule": ("schedule",),
    ".flows.scheduled": ("keep_fresh",),
    ".flows.serving": ("explain", "load", "rank", "recommend"),
}
__all__ = [
    "ChronoRecError",
    "Simulation",
    "add_items",
    "backup",
    "block",
    "blocked",
    "compare",
    "dashboard",
    "doctor",
    "experiment_report",
    "experiments",
    "explain",
    "forget",
    "gc",
    "get_data",
    "history",
    "init",
    "init_simulated",
    "inspect",
    "keep_fresh",
    "load",
    "notes",
    "promote",
    "rank",
    "recommend",
    "restore",
    "rollback",
    "run",
    "schedule",
    "serve",
    "settings",
    "simulate",
    "start_experiment",
    "stop_experiment",
    "unblock",
]


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
