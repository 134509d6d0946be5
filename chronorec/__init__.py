"""ChronoRec: from a timestamped event log to a promoted, time-aware recommender."""

from importlib import import_module
from typing import TYPE_CHECKING

from .components.errors import ChronoRecError
from .components.runtime.library_settings import configure_libraries

if TYPE_CHECKING:
    from .app.dashboard.server import dashboard
    from .app.service.server import serve
    from .components.data.simulate import Simulation, simulate
    from .flows.operations.backup import backup
    from .flows.operations.forget import forget
    from .flows.operations.gc import gc
    from .flows.operations.health import doctor
    from .flows.operations.restore import restore
    from .flows.orchestration.keep_fresh import keep_fresh
    from .flows.orchestration.run import run
    from .flows.orchestration.schedule import schedule
    from .flows.releases.catalog import add_items, block, blocked, unblock
    from .flows.releases.comparison import compare, history, notes
    from .flows.releases.experiments import (
        experiment_report,
        experiments,
        start_experiment,
        stop_experiment,
    )
    from .flows.releases.promotion import promote
    from .flows.releases.rollback import rollback
    from .flows.serving.loading import explain, load, rank, recommend
    from .flows.sources.downloads import get_data
    from .flows.sources.inspection import inspect
    from .flows.workspace.create import init
    from .flows.workspace.demo import init_simulated
    from .flows.workspace.listing import settings

configure_libraries()

# Imported on first use, so that importing a component does not load Prefect.
_EXPORTS = {
    ".app.dashboard.server": ("dashboard",),
    ".app.service.server": ("serve",),
    ".components.data.simulate": ("Simulation", "simulate"),
    ".flows.operations.backup": ("backup",),
    ".flows.releases.catalog": ("add_items", "block", "blocked", "unblock"),
    ".flows.operations.gc": ("gc",),
    ".flows.releases.promotion": ("promote",),
    ".flows.releases.rollback": ("rollback",),
    ".flows.orchestration.run": ("run",),
    ".flows.releases.comparison": ("compare", "history", "notes"),
    ".flows.workspace.create": ("init",),
    ".flows.workspace.demo": ("init_simulated",),
    ".flows.sources.downloads": ("get_data",),
    ".flows.releases.experiments": (
        "experiment_report",
        "experiments",
        "start_experiment",
        "stop_experiment",
    ),
    ".flows.operations.forget": ("forget",),
    ".flows.operations.health": ("doctor",),
    ".flows.sources.inspection": ("inspect",),
    ".flows.workspace.listing": ("settings",),
    ".flows.operations.restore": ("restore",),
    ".flows.orchestration.schedule": ("schedule",),
    ".flows.orchestration.keep_fresh": ("keep_fresh",),
    ".flows.serving.loading": ("explain", "load", "rank", "recommend"),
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
