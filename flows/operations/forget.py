"""`forget`: purging users from every store that the workspace owns."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from ...components.data.ids import without_users
from ...components.errors import ChronoRecError
from ...registry.bundles import purge_file
from ...registry.locations import ARTIFACTS, LEDGER
from ...registry.sqlite import erase_log
from ...registry.stores import Stores
from ..pipeline.data_versions import keep_data_versions
from ..pipeline.dvc_adapter import Dvc, open_dvc
from ..releases.catalog import parse_ids
from ..sources.snapshots import EVENTS, purge_snapshots
from ..workspace.folder import PathName, Workspace
from .redaction import redact_records

_EVENT_COLUMNS = {"user_id": pl.String(), "time": pl.Int64(), "label": pl.Int8()}


class Forgotten(BaseModel):
    feedback: int
    """Collected events and exposures that were deleted."""
    files: int
    """Files that were rewritten or deleted."""
    out_of_reach: list[str]


def forget(workspace: PathName, user_ids: Sequence[str | int]) -> Forgotten:
    """Later runs leave the users out, and no version answers from their history.

    If it is cut short, run it again.
    """
    opened, ids = Workspace.open(workspace), parse_ids(user_ids)
    opened.require_trainer()
    with opened.keeping_files(), opened.locked(), open_dvc(opened) as dvc:
        ledger = opened.ledger
        n_rows = ledger.feedback.forget(ids)
        gone = ledger.feedback.forgotten()
        keep_data_versions(opened)
        rows = {
            pointer.stem: _purge_data_version(dvc, pointer, gone)
            for pointer in sorted(opened.data_versions.glob("*.dvc"))
        }
        rows = {data_hash: count for data_hash, count in rows.items() if count}
        count = len(set(ids))
        ledger.notes.add("forget", f"{count:,} user{'s' * (count != 1)} forgotten", rows=rows)
        n_files = len(rows) + purge_snapshots(opened, gone)
        for file in _tables_with(gone, opened.root / ARTIFACTS):
            n_files += bool(purge_file(file, gone))
        cache = [] if dvc.shares_cache() else [dvc.cache]
        for file in _tables_with(gone, opened.root / "artifacts", *cache):
            file.unlink()
            n_files += 1
        opened.remember(last_run=None)
        redact_records(opened, ids)
        if (opened.root / LEDGER).exists():
            erase_log(opened.root / LEDGER)
        return Forgotten(feedback=n_rows, files=n_files, out_of_reach=_out_of_reach(opened, dvc))


def _purge_data_version(dvc: Dvc, pointer: Path, gone: Collection[str]) -> int:
    """So that the version's training can be repeated without the users. Returns their rows."""
    # Data that only a remote has is purged when it is restored.
    with suppress(ChronoRecError), dvc.checked_out(pointer, pull=False) as folder:
        if count := purge_file(folder / "events.parquet", gone):
            dvc.add(folder)
        return count
    return 0


def _tables_with(gone: Collection[str], *folders: Path) -> Iterator[Path]:
    """Files in DVC's cache have no suffix, so each is asked whether it is one of our tables."""
    for file in [file for folder in folders for file in folder.rglob("*") if file.is_file()]:
        table = pl.scan_parquet(file, glob=False)
        with suppress(pl.exceptions.ComputeError):
            if table.collect_schema().items() >= _EVENT_COLUMNS.items():
                users = table.select("user_id").unique().collect()
                if len(without_users(users, gone)) < len(users):
                    yield file


def _out_of_reach(workspace: Workspace, dvc: Dvc) -> list[str]:
    stores, data = Stores.of(workspace.root), workspace.params().data
    return [
        *(f"the source {workspace.root / name}" for name in data.events if name != EVENTS),
        *([f"the source {data.database.url}"] if data.database else []),
        *[
            f"the DVC cache {dvc.cache}, which other workspaces may need. Run "
            "again, and then `dvc gc --workspace --projects` with each of the others"
        ]
        * dvc.shares_cache(),
        *(f"the DVC remote {name}" for name in dvc.remotes),
        *[f"the versions at {stores.mlflow_url}, and other machines' copies"]
        * bool(stores.mlflow_url),
        *["the ledger database's backups and logs"] * bool(stores.ledger_url),
        *["errors recorded by the server in PREFECT_API_URL"] * ("PREFECT_API_URL" in os.environ),
        "errors that were printed or posted to the webhook",
        "the trained weights and counts of existing versions, until `run` and `gc` replace them",
        "answer files, restored folders, and copies or backups of this workspace",
    ]
