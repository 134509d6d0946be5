"""Each version's data, kept in DVC's cache under a .dvc file, which `dvc push` and `gc` respect."""

from pathlib import Path

from ...components.kinds import KINDS
from ...components.runtime.files import write_text
from ...registry.bundles import model_folder
from ..workspace.folder import Workspace
from ..workspace.params import read_yaml, to_yaml


def data_version_of(workspace: Workspace, data_hash: str) -> Path:
    return workspace.data_versions / f"{data_hash}.dvc"


def keep_data_versions(workspace: Workspace) -> None:
    """For each version that lacks one. Its own dvc.lock names what `ingest` made for it."""
    workspace.data_versions.mkdir(exist_ok=True)
    write_text(workspace.data_versions / ".gitignore", "*/\n")
    for version in (one for model in KINDS for one in workspace.ledger.versions(model)):
        pointer, lock = (
            data_version_of(workspace, version.trial.data_hash),
            model_folder(workspace.root, version) / "dvc.lock",
        )
        if not pointer.exists() and lock.exists():
            outputs = read_yaml(lock)["stages"]["ingest"]["outs"]
            data = next(output for output in outputs if output["path"] == "artifacts/ingest")
            write_text(pointer, to_yaml({"outs": [data | {"path": pointer.stem}]}))
