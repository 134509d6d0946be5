"""Registering a model in MLflow and the ledger, and freeing it again."""

import shutil
import tempfile
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import mlflow
from mlflow.entities import LoggedModelStatus
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import Model
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.file_utils import local_file_uri_to_path

from ..components.answering.bundle import read_manifest
from ..components.data.times import to_iso
from ..components.kinds import KINDS, Kind
from ..components.runtime.files import digest, digest_files, flush_to_disk, write_text
from . import pyfunc
from .bundles import local_bundle
from .ledger import Ledger
from .locations import ARTIFACTS
from .mlflow_store import MlflowStore, mlflow_faults
from .records import Trial, Version
from .tracking import tags_of


def fingerprint_of(trial: Trial, bundle: Path) -> str:
    """Equal for equal models with equal evidence, whatever the variant is called."""
    return digest(digest_files(bundle), trial.data_hash, trial.test_hash, trial.report.model_dump())


@mlflow_faults()
def register(
    store: MlflowStore, ledger: Ledger, trial: Trial, run_id: str, bundle: Path, dvc_lock: Path
) -> Version:
    """The ledger is written last. After a crash before that, MLflow's version is taken up again."""
    client, fingerprint, name = store.client, fingerprint_of(trial, bundle), store.name(trial.model)
    trained_through = to_iso(read_manifest(bundle).trained_through)
    last = max(ledger.trial_fingerprints(trial.model), default=0)
    found = client.search_model_versions(f"name = '{name}' and tags.fingerprint = '{fingerprint}'")
    if not (registered := next((one for one in found if int(one.version) > last), None)):
        tags = tags_of(trial) | {"fingerprint": fingerprint, "trained_through": trained_through}
        registered = _create_version(store, trial, run_id, bundle, dvc_lock, tags)
    # Where the whole model was deleted, MLflow counts from 1 again.
    while (number := int(registered.version)) <= last:
        client.delete_model_version(name, registered.version)
        registered = _new_version(store, name, str(registered.source), run_id, registered.tags)
    folder = store.root / ARTIFACTS / "copies" / f"{trial.model}-{number}"
    if not store.is_remote:
        folder = Path(
            local_file_uri_to_path(client.get_model_version_download_uri(name, str(number)))
        )
    version = Version(
        model=trial.model,
        number=number,
        fingerprint=fingerprint,
        trial=trial,
        trained_through=trained_through,
        location=(folder / "data" / bundle.name).relative_to(store.root).as_posix(),
        registered_at=datetime.now(UTC),
    )
    local_bundle(store.root, ledger, version)
    # The version may have been taken up from a run that gave the variant another name.
    (stored,) = (folder / "data").iterdir()
    version.location = stored.relative_to(store.root).as_posix()
    write_text(folder / pyfunc.VERSION_FILE, version.model_dump_json(indent=2))
    if store.is_remote:
        with store.as_default():
            _artifacts_of(store, trial.model, number).log_artifact(
                str(folder / pyfunc.VERSION_FILE)
            )
    flush_to_disk(folder)
    ledger.add_version(version)
    return version


@mlflow_faults()
def remove_freed(store: MlflowStore, ledger: Ledger) -> None:
    """Delete from MLflow every version that the ledger has freed, or never had."""
    for model in KINDS:
        for number in store.numbers(model) - {one.number for one in ledger.versions(model)}:
            if store.is_remote:
                with store.as_default():
                    _artifacts_of(store, model, number).delete_artifacts()
            store.client.delete_model_version(store.name(model), str(number))


def _artifacts_of(store: MlflowStore, model: Kind, number: int) -> ArtifactRepository:
    uri = store.client.get_model_version_download_uri(store.name(model), str(number))
    return get_artifact_repository(uri)


def _create_version(
    store: MlflowStore,
    trial: Trial,
    run_id: str,
    bundle: Path,
    dvc_lock: Path,
    tags: dict[str, str],
) -> ModelVersion:
    client, name = store.client, store.name(trial.model)
    logged = client.create_logged_model(store.experiment_id, trial.model, source_run_id=run_id)
    with tempfile.TemporaryDirectory() as scratch, store.as_default():
        folder = Path(scratch) / "model"
        mlflow.pyfunc.save_model(
            folder,
            loader_module=pyfunc.__name__,
            data_path=str(bundle),
            mlflow_model=Model(run_id=run_id, model_id=logged.model_id),
            pip_requirements=[f"chronorec=={metadata.version('chronorec')}"],
        )
        shutil.copy(dvc_lock, folder)
        client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, LoggedModelStatus.READY)
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    return _new_version(store, name, logged.model_uri, run_id, tags)


def _new_version(
    store: MlflowStore, name: str, source: str, run_id: str, tags: dict[str, str]
) -> ModelVersion:
    """`source` is a logged model's URI, which ends with its id."""
    with store.as_default():
        return store.client.create_model_version(
            name, source, run_id, tags, model_id=source.rpartition("/")[2]
        )
