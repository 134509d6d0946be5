"""Each version's data, kept in DVC's cache under a .dvc file, which `dvc push` and `gc` respect."""

from pathlib import Path

from ..components.files import write_text
from ..components.kinds import KINDS
from ..registry.bundles import model_folder
from .params import read_yaml, to_yaml
from .workspace import Workspace


def pin_of(workspace: Workspace, data_hash: str) -> Path:
    return workspace.pins / f"{data_hash}.dvc"


def pin_data(workspace: Workspace) -> None:
    """For each version that has no pin yet. Its own dvc.lock names what `ingest` made for it."""
    workspace.pins.mkdir(exist_ok=True)
    write_text(workspace.pins / ".gitignore", "*/\n")
    for version in (one for model in KINDS for one in workspace.ledger.versions(model)):
        pin, lock = (
            pin_of(workspace, version.trial.data_hash),
            model_folder(workspace.root, version) / "dvc.lock",
        )
        if not pin.exists() and lock.exists():
            outputs = read_yaml(lock)["stages"]["ingest"]["outs"]
            data = next(output for output in outputs if output["path"] == "artifacts/ingest")
            write_text(pin, to_yaml({"outs": [data | {"path": pin.stem}]}))
