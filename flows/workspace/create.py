"""`init`: from the user's files to a workspace that is ready to run."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...components.errors import ChronoRecError
from ...components.kinds import KINDS
from ...components.roles import ROLES
from ...components.runtime.files import write_text
from ...registry.stores import STORES_FILE, Stores
from ..sources import snapshots
from ..sources.inspection import Inspection, read_sources
from .folder import PathName, Workspace
from .listing import commented_yaml
from .params import HEADER, Params, to_yaml

if TYPE_CHECKING:
    from ..sources.inspection import Source

_DVC_CONFIG = "[core]\n    no_scm = true\n    analytics = false\n    check_update = false\n"
_NOT_FOR_GIT = (
    "/.chronorec/\n/.dvc/cache/\n/.dvc/tmp/\n/artifacts/\n/mlartifacts/\n/snapshots/\n/*.db*\n"
)
# Everything that a workspace writes. DVC would delete a user's own `artifacts/ingest`.
_OWN_NAMES = (
    "params.yaml",
    "dvc.yaml",
    "dvc.lock",
    ".dvc",
    "artifacts",
    "added-items",
    "data-versions",
    snapshots.FOLDER,
    STORES_FILE,
    "ledger.db",
    "mlflow.db",
)


@dataclass(frozen=True)
class Created:
    workspace: Path
    params: Params
    log: dict[str, Any]
    """The counts of events, users, items and rows left out, and the first and last times."""
    inspection: Inspection


@dataclass(frozen=True)
class Serving:
    workspace: Path


def init(
    folder: PathName,
    events: "Source | Sequence[Source] | None" = None,
    items: "Source | None" = None,
    *,
    ledger_url: str | None = None,
    mlflow_url: str | None = None,
    mlflow_prefix: str = "",
    **data: Any,
) -> Created | Serving:
    """Make a workspace. Other keywords are the settings under `data` in params.yaml.

    A source is a path, or a Polars or pandas frame. In place of `events`, give `database` with
    `query`, and perhaps `items_query`. Columns that are not named are recognised by their usual
    names. The sources are read in full first, so a mistake in them leaves nothing behind.

    With both URLs and no source, it only serves what another workspace trains.
    """
    workspace = Workspace(Path(folder).resolve())
    require_vacant(workspace)
    places = {"ledger_url": ledger_url, "mlflow_url": mlflow_url, "mlflow_prefix": mlflow_prefix}
    stores = Stores.checked("The options do not fit", places)
    if events is None and items is None and not data and stores != Stores():
        return _init_to_serve(workspace, stores)
    with _nothing_left_on_failure(workspace.root):
        read = read_sources(workspace.root, events, items, data)
        read.require_choice_on_unlisted()
        read.split()
        _require_usable(stores)

    workspace.private.mkdir(parents=True, exist_ok=True)
    (workspace.root / ".dvc").mkdir()
    write_text(workspace.root / ".dvc" / "config", _DVC_CONFIG)
    if stores != Stores():
        write_text(workspace.root / STORES_FILE, stores.model_dump_json(indent=2))
    write_text(workspace.params_file, HEADER + commented_yaml(read.params, only_chosen=True))
    write_text(
        workspace.extra_variants_file, to_yaml({role.section: {} for role in ROLES.values()})
    )
    with (workspace.root / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write(f"\n# ChronoRec's stores hold users' events.\n{_NOT_FOR_GIT}")
    workspace.upgrade()
    return Created(workspace.root, read.params, read.log.summary(), read.inspection())


def _init_to_serve(workspace: Workspace, stores: Stores) -> Serving:
    if not (stores.ledger_url and stores.mlflow_url):
        raise ChronoRecError(
            "Give event files or --database. To serve another workspace's models, give both its "
            "--ledger-url and its --mlflow-url."
        )
    _require_usable(stores)
    workspace.private.mkdir(parents=True, exist_ok=True)
    write_text(workspace.root / STORES_FILE, stores.model_dump_json(indent=2))
    workspace.remember(only_serves=True)
    return Serving(workspace.root)


@contextmanager
def _nothing_left_on_failure(root: Path) -> Iterator[None]:
    new_folders = [folder for folder in (root, *root.parents) if not folder.exists()]
    try:
        yield
    except BaseException:
        shutil.rmtree(root / snapshots.FOLDER, ignore_errors=True)
        for folder in new_folders:
            with suppress(OSError):
                folder.rmdir()
        raise


def require_vacant(workspace: Workspace) -> None:
    if workspace.exists():
        raise ChronoRecError(
            f"{workspace.root} is already a workspace. Edit its params.yaml, or use a new folder."
        )
    if taken := [name for name in _OWN_NAMES if (workspace.root / name).exists()]:
        raise ChronoRecError(
            f"{workspace.root} already holds {taken[0]}, which a workspace would overwrite. "
            "Choose a new folder."
        )


def _require_usable(stores: Stores) -> None:
    """Both must answer, and the names in MLflow must be free or belong to this ledger."""
    if not (stores.ledger_url or stores.mlflow_url):
        return
    from ...registry.ledger import Ledger
    from ...registry.mlflow_store import has_model

    ledger = Ledger(stores.ledger_url) if stores.ledger_url else None
    for model in KINDS:
        name, in_ledger = stores.mlflow_prefix + model, bool(ledger and ledger.versions(model))
        in_mlflow = bool(stores.mlflow_url and has_model(stores.mlflow_url, name))
        if in_mlflow and not in_ledger:
            raise ChronoRecError(
                f"The MLflow server already has a model {name!r}. Give this workspace's models "
                "names of their own with --mlflow-prefix."
            )
        if in_ledger and not in_mlflow:
            raise ChronoRecError(
                "That ledger holds another workspace's versions. Use a new database, or name that "
                "workspace's --mlflow-url and --mlflow-prefix in order to serve them."
            )
