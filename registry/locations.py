"""Where a workspace's stores are."""

from pathlib import Path

EXPERIMENT = "chronorec"
DATABASE, ARTIFACTS, LEDGER = "mlflow.db", "mlartifacts", "ledger.db"


def tracking_uri(root: Path) -> str:
    from .sqlite import sqlite_url  # late, since no stage needs SQLAlchemy

    return str(sqlite_url(root / DATABASE))


def artifact_uri(root: Path) -> str:
    return (root / ARTIFACTS).as_uri()
