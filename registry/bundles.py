"""The files of registered versions, which a workspace copies when MLflow is a server."""

import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl

from ..components.answering.bundle import HISTORIES
from ..components.data.ids import without_users
from ..components.kinds import KINDS
from ..components.runtime.files import replacing
from .ledger import Ledger
from .locations import ARTIFACTS
from .records import Version
from .stores import Stores


def model_folder(root: Path, version: Version) -> Path:
    """MLflow's folder for the version. It holds the bundle, and the dvc.lock that made it."""
    return (root / version.location).parents[1]


def local_bundle(root: Path, ledger: Ledger, version: Version) -> Path:
    """Downloaded first, if this machine lacks it."""
    folder = model_folder(root, version)
    if not folder.exists() and Stores.of(root).mlflow_url:
        from .mlflow_store import MlflowStore

        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="download", dir=folder.parent) as scratch:
            fetched = MlflowStore(root).download(
                version.model, version.number, Path(scratch) / "model"
            )
            for histories in fetched.rglob(HISTORIES):
                purge_file(histories, ledger.feedback.forgotten())
            try:
                fetched.rename(folder)
            except OSError:
                if not folder.exists():  # another process may have been quicker
                    raise
    return root / version.location


def remove_files_except(root: Path, kept: Iterable[Version]) -> None:
    """This machine's files of every other version."""
    folders = {model_folder(root, version) for version in kept}
    for pattern in ("models/*/artifacts", "copies/*-*"):
        for folder in set((root / ARTIFACTS).glob(pattern)) - folders:
            shutil.rmtree(folder, ignore_errors=True)


def drop_copies(root: Path, ledger: Ledger) -> None:
    """For a machine that only serves. It can download any of them again."""
    in_use = (ledger.find_version(m, number=n) for m in KINDS for n in ledger.in_use(m))
    remove_files_except(root, filter(None, in_use))


def repair(root: Path, version: Version, bundle: Path) -> None:
    """From the stage output that it was registered from. A server may have its old files open."""
    for file in filter(Path.is_file, bundle.rglob("*")):
        target = root / version.location / file.relative_to(bundle)
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as partial:
            shutil.copyfile(file, partial)


def purge_file(file: Path, forgotten: Collection[str]) -> int:
    """Rewrite a table of events without these users, and return how many rows they had."""
    table = pl.read_parquet(file, glob=False)
    kept = without_users(table, forgotten)
    if len(kept) < len(table):
        with replacing(file) as partial:
            kept.rechunk().write_parquet(partial)
    return len(table) - len(kept)
