"""Where a workspace's stores are, and repairing MLflow's paths after a move."""

from pathlib import Path

EXPERIMENT = "chronorec"
DATABASE, ARTIFACTS, LEDGER = "mlflow.db", "mlartifacts", "ledger.db"

_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def tracking_uri(root: Path) -> str:
    from .database import sqlite_engine

    return str(sqlite_engine(root / DATABASE).url)


def artifact_uri(root: Path) -> str:
    return (root / ARTIFACTS).as_uri()


def follow_move(root: Path) -> None:
    """MLflow stores absolute paths. Point them at this folder if it was moved or copied."""
    # Late, because every stage imports this module and none needs SQLAlchemy.
    from sqlalchemy import inspect, text

    from .database import sqlite_engine

    if not (root / DATABASE).exists():
        return
    with sqlite_engine(root / DATABASE).begin() as connection:
        if not inspect(connection).has_table("experiments"):
            return
        stored = text("SELECT artifact_location FROM experiments WHERE name = :name")
        old, new = connection.scalar(stored, {"name": EXPERIMENT}), artifact_uri(root)
        if old in (None, new):
            return
        for table, column in _PATH_COLUMNS:
            connection.execute(
                text(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old"
                ),
                {"old": old, "new": new},
            )
