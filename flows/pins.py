"""Each version's data, kept in DVC's cache under a .dvc file, which `dvc push` and `gc` respect."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..components.errors import ChronoRecError
from ..components.files import write_text
from ..components.kinds import KINDS
from ..registry.bundles import model_folder
from .params import read_yaml, to_yaml
from .workspace import Workspace

if TYPE_CHECKING:
    from dvc.repo import Repo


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


@contextmanager
def checked_out(repo: "Repo", pin: Path, *, pull: bool) -> Iterator[Path]:
    """The pinned folder, for the length of the block."""
    from dvc.exceptions import DvcException

    folder = pin.with_suffix("")
    try:
        try:
            if pull and repo.config["core"].get("remote"):
                repo.fetch([str(pin)])
            repo.checkout([str(pin)], force=True)
        except DvcException as error:
            raise ChronoRecError(
                f"DVC no longer has the data that {pin} names: {str(error).splitlines()[0]}"
            ) from None
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
