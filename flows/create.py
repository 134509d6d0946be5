"""`init`: from the user's files to a workspace that is ready to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from ..components.data.columns import (
    catalog_id_column,
    describe_catalog,
    find_column,
    require_column,
)
from ..components.data.ingest import ingest
from ..components.data.sources import event_files
from ..components.data.split import split_global_time
from ..components.data.tables import read_table, read_tables
from ..components.errors import ChronoRecError
from ..components.files import write_text
from ..components.kinds import KINDS
from ..registry.stores import STORES_FILE, Stores
from .params import Params, commented_yaml, read_yaml, to_yaml, validate_params
from .workspace import PathName, Workspace

_HEADER = (
    "# ChronoRec's settings. After a change, `chronorec run` redoes only what depends on it.\n"
)
_DVC_CONFIG = "[core]\n    no_scm = true\n    analytics = false\n    check_update = false\n"
_NOT_FOR_GIT = "/.chronorec/\n/.dvc/cache/\n/.dvc/tmp/\n/artifacts/\n/mlartifacts/\n/*.db*\n"
# Everything that a workspace writes. DVC would delete a user's own `artifacts/ingest`.
_OWN_NAMES = (
    "params.yaml",
    "dvc.yaml",
    "dvc.lock",
    ".dvc",
    "artifacts",
    "added-items",
    "data-versions",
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


def init(
    folder: PathName,
    events: PathName | Sequence[PathName],
    items: PathName | None = None,
    *,
    ledger_url: str | None = None,
    mlflow_url: str | None = None,
    mlflow_prefix: str = "",
    **data: Any,
) -> Created:
    """Make a workspace. Other keywords are the settings under `data` in params.yaml.

    Columns that are not named are recognised by their usual names. The files are read in full
    first, so a mistake in them leaves nothing behind.
    """
    workspace = Workspace(Path(folder).resolve())
    require_vacant(workspace)
    files = [Path(file) for file in ([events] if isinstance(events, str | PathLike) else events)]
    if not files:
        raise ChronoRecError("No event file was given.")
    places = {"ledger_url": ledger_url, "mlflow_url": mlflow_url, "mlflow_prefix": mlflow_prefix}
    stores = Stores.checked("The options do not fit", places)
    data = _with_columns(data, event_files(files), None if items is None else Path(items))
    data["events"] = [_stored_path(file, workspace) for file in files]
    data["items"] = None if items is None else _stored_path(Path(items), workspace)
    template = read_yaml(Path(__file__).with_name("params.yaml"))
    params = validate_params(template | {"data": data}, "The options do not fit")
    log = ingest(params.data, workspace.root, params.seed)
    split_global_time(log.events, log.catalog, params.data, params.split)
    _require_usable(stores)

    workspace.private.mkdir(parents=True, exist_ok=True)
    (workspace.root / ".dvc").mkdir()
    write_text(workspace.root / ".dvc" / "config", _DVC_CONFIG)
    if stores != Stores():
        write_text(workspace.root / STORES_FILE, stores.model_dump_json(indent=2))
    write_text(workspace.params_file, _HEADER + commented_yaml(params))
    write_text(workspace.extra_variants_file, to_yaml({"generators": {}, "rankers": {}}))
    with (workspace.root / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write(f"\n# ChronoRec's stores hold users' events.\n{_NOT_FOR_GIT}")
    workspace.install_graph()
    return Created(workspace.root, params, log.summary())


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
    from ..registry.ledger import Ledger
    from ..registry.mlflow_store import has_model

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


def _with_columns(data: dict[str, Any], events: list[Path], items: Path | None) -> dict[str, Any]:
    data, reading = dict(data), {key: data[key] for key in ("encoding",) if key in data}
    table = next(read_tables(events, **reading))
    for role in ("user", "item", "time"):
        if f"{role}_col" not in data:
            data[f"{role}_col"] = require_column(table, role)
    if "label_col" not in data:
        data["label_col"] = find_column(table, "label")
    if items:
        catalog = read_table(items, **reading)
        if not data.get("catalog_id_col"):
            data["catalog_id_col"] = catalog_id_column(catalog, data["item_col"])
        catalog.column(data["catalog_id_col"], "the catalogue's id column")
        text, attributes = describe_catalog(catalog, data["catalog_id_col"])
        data = {"text_cols": text, "attribute_cols": attributes} | data
    return data


def _stored_path(file: Path, workspace: Workspace) -> str:
    """Relative for a file inside the workspace, so that the two can move together."""
    # The file's own name is not resolved: a link such as latest.csv should be followed each run.
    path = file.parent.resolve() / file.name
    inside = path.is_relative_to(workspace.root)
    return (path.relative_to(workspace.root) if inside else path).as_posix()
