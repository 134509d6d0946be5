"""A workspace's MLflow store: its own SQLite file, or a server."""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import LifecycleStage
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import DBAPIError

from ..components.errors import ChronoRecError, TransientError
from ..components.kinds import Kind
from ..components.runtime.files import replacing
from .locations import DATABASE, EXPERIMENT, artifact_uri, tracking_uri
from .mlflow_tables import is_of_another_mlflow
from .sqlite import copy_database, sqlite_url
from .stores import Stores

_URI_VARIABLE = "MLFLOW_TRACKING_URI"


class MlflowStore:
    def __init__(self, root: Path) -> None:
        stores = Stores.of(root)
        self.root, self.prefix, self.is_remote = root, stores.mlflow_prefix, bool(stores.mlflow_url)
        self.uri = stores.mlflow_url or tracking_uri(root)
        with mlflow_faults():
            self.client = (
                MlflowClient(self.uri, self.uri) if self.is_remote else _open_file(root / DATABASE)
            )
            self.experiment_id = self._experiment()

    def _experiment(self) -> str:
        """Anyone can delete it in MLflow's UI, and its name then stays taken."""
        name = self.prefix + EXPERIMENT if self.is_remote else EXPERIMENT
        if not (found := self.client.get_experiment_by_name(name)):
            files = None if self.is_remote else artifact_uri(self.root)
            return self.client.create_experiment(name, files)
        if found.lifecycle_stage == LifecycleStage.DELETED:
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def numbers(self, model: Kind) -> set[int]:
        """Of the versions that it holds. Anyone can delete those too."""
        found = self.client.search_model_versions(f"name = '{self.name(model)}'")
        return {int(one.version) for one in found}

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
    except (MlflowException, DBAPIError, sqlite3.Error) as error:
        raise TransientError(f"MLflow cannot be used: {str(error).splitlines()[0][:400]}") from None


@mlflow_faults()
def has_model(url: str, name: str) -> bool:
    return bool(MlflowClient(url, url).search_registered_models(f"name = '{name}'"))


def _open_file(file: Path) -> MlflowClient:
    uri = str(sqlite_url(file))
    if not file.exists() or is_of_another_mlflow(file):
        with FileLock(f"{file}.lock"):  # by when another process may have done it
            if not file.exists():
                _create(file)
            elif is_of_another_mlflow(file):
                _migrate(file)
    return MlflowClient(uri, uri)


def _create(file: Path) -> None:
    """Under another name, since a store whose creation was cut short can never be opened."""
    with replacing(file) as partial:
        uri = str(sqlite_url(partial))
        MlflowClient(uri, uri).search_registered_models()


def _migrate(file: Path) -> None:
    """To this MLflow's schema. On a copy, since a migration that is cut short breaks the store."""
    with TemporaryDirectory(prefix=".migrating-", dir=file.parent) as scratch:
        copy_database(file, copy := Path(scratch) / file.name)
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", str(sqlite_url(copy))]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ChronoRecError(
                f"MLflow {mlflow.__version__} cannot migrate {file}, which is unchanged. If a "
                f"newer MLflow wrote it, install that one. {done.stderr.strip().splitlines()[-1]}"
            )
        copy_database(copy, file)
