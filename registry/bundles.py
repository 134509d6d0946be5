"""The files of registered versions, which a workspace copies when MLflow is a server."""

import tempfile
from collections.abc import Collection
from pathlib import Path

import polars as pl

from ..components.answering.bundle import HISTORIES
from ..components.data.ids import without_users
from ..components.files import replacing
from .ledger import Ledger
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
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            fetched = MlflowStore(root).download(
                version.model, version.number, Path(scratch) / "model"
            )
            for histories in fetched.rglob(HISTORIES):
                purge_file(histories, ledger.feedback.forgotten())
            if not folder.exists():  # another process may have been quicker
                fetched.rename(folder)
    return root / version.location


def purge_file(file: Path, forgotten: Collection[str]) -> bool:
    """Rewrite a table of events without these users. False if it had none of them."""
    table = pl.read_parquet(file, glob=False)
    kept = without_users(table, forgotten)
    if len(kept) < len(table):
        with replacing(file) as partial:
            kept.rechunk().write_parquet(partial)
    return len(kept) < len(table)
