"""A workspace's MLflow store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
from mlflow import MlflowClient

from .locations import EXPERIMENT, artifact_uri, tracking_uri


class MlflowStore:
    """Open it under the workspace's lock: two processes that create one store can break it."""

    def __init__(self, root: Path) -> None:
        self.root, self.uri = root, tracking_uri(root)
        self.client = MlflowClient(self.uri, self.uri)
        experiment = self.client.get_experiment_by_name(EXPERIMENT)
        self.experiment_id: str = (
            experiment.experiment_id
            if experiment
            else self.client.create_experiment(EXPERIMENT, artifact_uri(root))
        )

    @contextmanager
    def as_default(self) -> Iterator[None]:
        """For MLflow's calls that take no client. The caller's own store is put back after."""
        before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
        mlflow.set_tracking_uri(self.uri)
        try:
            yield
        finally:
            mlflow.set_tracking_uri(before)  # type: ignore[arg-type]  # None unsets it
