"""A workspace with a simulated food-delivery log."""

from pathlib import Path

from ...components.data.simulate import Simulation, simulate
from ...components.errors import ChronoRecError
from .create import init, require_vacant
from .folder import PathName, Workspace


def init_simulated(folder: PathName, simulation: Simulation | None = None) -> Path:
    """Simulate a log into `folder`, and make that a workspace. One made earlier is kept."""
    workspace = Workspace(Path(folder).resolve())
    if workspace.exists() and workspace.params().data.simulated:
        return workspace.root
    require_vacant(workspace)
    data = workspace.root / "simulated"
    if data.exists():
        raise ChronoRecError(f"{data} already exists. Choose a new folder.")
    events, catalog = simulate(simulation or Simulation())
    data.mkdir(parents=True)
    events.write_csv(data / "events.csv")
    catalog.write_csv(data / "items.csv")
    return init(
        workspace.root,
        data / "events.csv",
        data / "items.csv",
        context_cols=["slot"],
        text_cols=["title"],
        simulated=True,
    ).workspace
