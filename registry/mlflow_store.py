"""A workspace's MLflow store: its own SQLite file, or a server."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import OperationalError

from ..components.errors import PassingError
from ..components.files import replacing
from ..components.kinds import Kind
from .database import sqlite_engine
from .locations import DATABASE, EXPERIMENT, artifact_uri, tracking_uri
from .stores import Stores

_URI_VARIABLE = "MLFLOW_TRACKING_URI"


class MlflowStore:
    """The first opening needs the workspace's lock."""

    def __init__(self, root: Path) -> None:
        stores = Stores.of(root)
        self.root, self.prefix, self.is_remote = root, stores.mlflow_prefix, bool(stores.mlflow_url)
        self.uri = stores.mlflow_url or tracking_uri(root)
        with mlflow_faults():
            if not self.is_remote and not (root / DATABASE).exists():
                _create(root / DATABASE)
            self.client = MlflowClient(self.uri, self.uri)
            name = self.prefix + EXPERIMENT if self.is_remote else EXPERIMENT
            experiment = self.client.get_experiment_by_name(name)
            self.experiment_id: str = (
                experiment.experiment_id
                if experiment
                else self.client.create_experiment(
                    name, None if self.is_remote else artifact_uri(root)
                )
            )

    def name(self, model: Kind) -> str:
        return self.prefix + model

    def download(self, model: Kind, number: int, folder: Path) -> Path:
        """Returns the model's own folder, which is `folder` or inside it."""
        with mlflow_faults(), self.as_default():
            uri = self.client.get_model_version_download_uri(self.name(model), str(number))
            mlflow.artifacts.download_artifacts(uri, dst_path=str(folder))
        return min(folder.rglob("MLmodel"), key=lambda file: len(file.parts)).parent

    @contextmanager
    def as_default(self) -> Iterator[None]:
        """For MLflow's calls that take no client. The caller's own store is put back after."""
        before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
        variable = os.environ.get(_URI_VARIABLE)
        mlflow.set_tracking_uri(self.uri)
        try:
            yield
        finally:
            # A store that only the variable named must go on following it. None unsets both.
            mlflow.set_tracking_uri(None if before == variable else before)  # type: ignore[arg-type]
            if variable is not None:
                os.environ[_URI_VARIABLE] = variable


@contextmanager
def mlflow_faults() -> Iterator[None]:
    try:
        yield
    except (MlflowException, OperationalError) as error:
        raise PassingError(f"MLflow cannot be used: {str(error).splitlines()[0][:400]}") from None


@mlflow_faults()
def has_model(url: str, name: str) -> bool:
    return bool(MlflowClient(url, url).search_registered_models(f"name = '{name}'"))


def _create(file: Path) -> None:
    """Under another name, since a store whose creation was cut short can never be opened."""
    with replacing(file) as partial:
        uri = str(sqlite_engine(partial).url)
        MlflowClient(uri, uri).search_registered_models()
