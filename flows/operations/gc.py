"""`gc`: freeing old versions, and the data that only they needed."""

import shutil

from pydantic import BaseModel

from ...components.errors import ChronoRecError
from ...components.kinds import KINDS, Kind
from ...registry.aliases import mirror_aliases
from ...registry.bundles import drop_copies, remove_files_except
from ...registry.ledger import Ledger
from ...registry.locations import ARTIFACTS
from ...registry.mlflow_store import MlflowStore
from ...registry.records import Version
from ...registry.versions import remove_freed
from ..pipeline.data_versions import keep_data_versions
from ..pipeline.dvc_adapter import open_dvc
from ..workspace.folder import PathName, Workspace
from ..workspace.params import read_yaml
from .disk import keep_reserve, make_room, size_of


class Collected(BaseModel):
    versions: dict[Kind, list[int]]
    freed_bytes: int = 0


def gc(workspace: PathName = ".", keep: int = 5, *, dry_run: bool = False) -> Collected:
    """Keeps the newest versions, the champion, the previous one and those in a running test."""
    if keep < 0:
        raise ChronoRecError("The number of versions to keep cannot be negative.")
    opened = Workspace.open(workspace)
    if opened.only_serves():
        before = size_of(opened.root / ARTIFACTS)
        if not dry_run:
            drop_copies(opened.root, opened.ledger)
        freed_bytes = before - size_of(opened.root / ARTIFACTS)
        return Collected(versions={model: [] for model in KINDS}, freed_bytes=freed_bytes)
    make_room(opened)
    with opened.keeping_files(), opened.locked():
        ledger, stores = opened.ledger, [opened.root / name for name in (ARTIFACTS, ".dvc/cache")]
        old = {model: _unneeded(ledger, model, keep) for model in KINDS}
        collected = Collected(versions={m: [one.number for one in old[m]] for m in KINDS})
        if dry_run:
            return collected
        stores.append(opened.checkpoints)
        before = size_of(*stores)
        # The ledger first: after a crash, no version is left that has lost its files.
        for version in (version for versions in old.values() for version in versions):
            ledger.free(version)
        # Then what takes no room to delete, since DVC and MLflow need some.
        remove_files_except(opened.root, (one for m in KINDS for one in ledger.versions(m)))
        shutil.rmtree(opened.checkpoints, ignore_errors=True)
        _free_data(opened)
        collected.freed_bytes = before - size_of(*stores)
        if freed := [
            f"{m} {', '.join(map(str, ns))}" for m, ns in collected.versions.items() if ns
        ]:
            ledger.notes.add("gc", f"freed {' and '.join(freed)}")
        keep_reserve(opened)
        store = MlflowStore(opened.root)
        mirror_aliases(store, ledger)
        remove_freed(store, ledger)
    return collected


def _unneeded(ledger: Ledger, model: Kind, keep: int) -> list[Version]:
    versions, needed = ledger.versions(model), ledger.in_use(model)
    older = versions[: max(0, len(versions) - keep)]
    return [version for version in older if version.number not in needed]


def _free_data(workspace: Workspace) -> None:
    keep_data_versions(workspace)
    needed = {one.trial.data_hash for model in KINDS for one in workspace.ledger.versions(model)}
    hashes = []
    for pointer in [
        pointer for pointer in workspace.data_versions.glob("*.dvc") if pointer.stem not in needed
    ]:
        hashes += [output["md5"] for output in read_yaml(pointer)["outs"]]
        shutil.rmtree(pointer.with_suffix(""), ignore_errors=True)
        pointer.unlink()
    with open_dvc(workspace) as dvc:
        if not dvc.shares_cache():
            dvc.free(hashes)
