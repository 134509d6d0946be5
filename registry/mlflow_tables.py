"""All the SQL on MLflow's own tables, for which it has no API."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from .locations import DATABASE, EXPERIMENT, artifact_uri

PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def follow_move(root: Path) -> None:
    """MLflow stores absolute paths. Point them at this folder if it was moved or copied.

    Serving needs none of them, so a store that cannot be used is left for its users to report.
    """
    if not (root / DATABASE).exists():
        return
    stored, new = "SELECT artifact_location FROM experiments WHERE name = ?", artifact_uri(root)
    with suppress(sqlite3.Error), closing(sqlite3.connect(root / DATABASE, 30)) as store, store:
        (old,) = store.execute(stored, [EXPERIMENT]).fetchone() or [new]
        for table, column in PATH_COLUMNS if old != new else ():
            store.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": old, "new": new},
            )


def is_of_another_mlflow(file: Path) -> bool:
    """MLflow would refuse such a store, or else migrate it in place, with no way back."""
    from mlflow.store.db.utils import _get_latest_schema_revision

    with closing(sqlite3.connect(file, 30)) as store:
        (found,) = store.execute("SELECT version_num FROM alembic_version").fetchone()
    return bool(found != _get_latest_schema_revision())
