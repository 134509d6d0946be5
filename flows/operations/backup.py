"""`backup`: a copy of a workspace that servers and a run may be using."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from ...components.errors import ChronoRecError, TransientError
from ...components.kinds import KINDS
from ...components.runtime.files import flush_to_disk, write_text
from ...registry.bundles import local_bundle
from ...registry.copying import copy_ledger
from ...registry.locations import DATABASE, LEDGER
from ...registry.sqlite import copy_database
from ...registry.stores import STORES_FILE, Stores
from ..workspace.folder import PathName, Workspace
from .disk import RESERVE, size_of
from .verification import FOLDER as VERDICTS
from .verification import databases_are_whole

# What is copied in its own way, belongs to a running process, or is made again when needed.
_LEFT_OUT = {
    ".": (f"{LEDGER}*", f"{DATABASE}*", STORES_FILE, ".migrating-*"),
    ".dvc": ("tmp",),
    ".chronorec": (
        *("prefect*", "dvc", "activity", "workers", "checkpoints", "bin"),
        *("*lock", "*.holder", "alerts.json", RESERVE, VERDICTS),
    ),
}


class Backup(BaseModel):
    folder: Path
    bytes: int
    not_included: list[str]


def backup(workspace: PathName, folder: PathName, *, ledger_url: str | None = None) -> Backup:
    """Into a new folder, which is then a workspace. It appears whole or not at all.

    Its ledger is a SQLite file, or goes into the empty PostgreSQL database at `ledger_url`.
    """
    opened, target = Workspace.open(workspace), Path(folder).resolve()
    opened.require_trainer()
    if target.is_relative_to(opened.root):
        raise ChronoRecError(f"{target} is inside the workspace. Choose a folder outside it.")
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise ChronoRecError(f"{target} is not empty. Choose a new folder.")
    stores = Stores.of(opened.root).model_dump() | {"ledger_url": ledger_url}
    stores_of_copy = Stores.checked("The options do not fit", stores)
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        opened.keeping_files(),
        TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch,
    ):
        copy = Workspace(Path(scratch) / target.name)
        copy.root.mkdir()
        _copy(opened, copy, stores_of_copy)
        flush_to_disk(copy.root)
        copy.root.replace(target)
    return Backup(folder=target, bytes=size_of(target), not_included=_not_included(opened))


def _copy(workspace: Workspace, copy: Workspace, stores: Stores) -> None:
    """The ledger first. All that it names was written before it, and nothing is being deleted."""
    root, ledger = workspace.root, workspace.ledger
    was_busy, state = workspace.is_busy(), workspace.state()
    copy_ledger(Stores.of(root).ledger(root), stores.ledger(copy.root))
    if (root / DATABASE).exists():
        copy_database(root / DATABASE, copy.root / DATABASE)
    for version in (one for model in KINDS for one in ledger.versions(model)):
        with suppress(TransientError):  # MLflow's server keeps it, and may be down
            local_bundle(root, ledger, version)
    _copy_folder(root, copy.root, root)
    if stores != Stores():
        write_text(copy.root / STORES_FILE, stores.model_dump_json(indent=2))
    if was_busy or workspace.is_busy() or workspace.state() != state:
        # Its outputs may be half written. The next run takes what it can from DVC's cache.
        shutil.rmtree(copy.root / "artifacts", ignore_errors=True)
        (copy.root / "dvc.lock").unlink(missing_ok=True)
        copy.remember(last_run=None)
    if not (whole := databases_are_whole(copy, afresh=True)).passed:
        raise ChronoRecError(f"No backup was made, since {whole.detail}.")
    shutil.rmtree(copy.private / VERDICTS)


def _copy_folder(source: Path, target: Path, root: Path) -> None:
    """A run may delete a file between its listing and its copy."""
    target.mkdir(exist_ok=True)
    left_out = (".*.partial", *_LEFT_OUT.get(source.relative_to(root).as_posix(), ()))
    for path in source.iterdir():
        with suppress(FileNotFoundError):
            if any(map(path.match, left_out)):
                continue
            if path.is_symlink():
                (target / path.name).symlink_to(path.readlink())
            elif path.is_dir():
                _copy_folder(path, target / path.name, root)
            elif path.is_file():
                shutil.copy2(path, target / path.name)
    shutil.copymode(source, target)


def _not_included(workspace: Workspace) -> list[str]:
    places = []
    with suppress(ChronoRecError):  # a mistake in params.yaml is no reason to go without a backup
        data = workspace.params().data
        sources = dict.fromkeys(
            (workspace.root / name).resolve() for name in (*data.events, data.items or "")
        )
        places += [f"the source {one}" for one in sources if not one.is_relative_to(workspace.root)]
        places += [f"the source {data.database.url}"] if data.database else []
    if workspace.data_versions.exists() and not (workspace.root / ".dvc" / "cache").is_dir():
        places.append("DVC's cache, which is outside the workspace")
    if url := Stores.of(workspace.root).mlflow_url:
        places.append(f"the records of the MLflow server at {url}")
    return places
