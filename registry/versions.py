"""Registering a model in MLflow and the ledger, and keeping MLflow's aliases in step."""

import shutil
import tempfile
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import mlflow
from mlflow.entities import LoggedModelStatus
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import Model
from mlflow.utils.file_utils import local_file_uri_to_path

from ..components.answering.bundle import read_manifest
from ..components.data.times import to_iso
from ..components.files import digest, digest_files, write_text
from ..components.kinds import KINDS
from . import pyfunc
from .ledger import Ledger
from .mlflow_store import MlflowStore
from .records import Trial, Version
from .tracking import tags_of


def fingerprint_of(trial: Trial, bundle: Path) -> str:
    """Equal for equal models with equal evidence, whatever the variant is called."""
    return digest(digest_files(bundle), trial.data_hash, trial.test_hash, trial.report.model_dump())


def register(
    store: MlflowStore, ledger: Ledger, trial: Trial, run_id: str, bundle: Path, dvc_lock: Path
) -> Version:
    """The ledger is written last. After a crash before that, MLflow's version is taken up again."""
    client, fingerprint = store.client, fingerprint_of(trial, bundle)
    trained_through = to_iso(read_manifest(bundle).trained_through)
    query = f"name = '{trial.model}' and tags.fingerprint = '{fingerprint}'"
    if found := client.search_model_versions(query):
        registered = found[0]
    else:
        tags = tags_of(trial) | {"fingerprint": fingerprint, "trained_through": trained_through}
        registered = _create_version(store, trial, run_id, bundle, dvc_lock, tags)
    uri = client.get_model_version_download_uri(trial.model, registered.version)
    folder = Path(local_file_uri_to_path(uri))
    version = Version(
        model=trial.model,
        number=int(registered.version),
        fingerprint=fingerprint,
        trial=trial,
        trained_through=trained_through,
        location=(folder / "data" / bundle.name).relative_to(store.root).as_posix(),
        registered_at=datetime.now(UTC),
    )
    write_text(folder / pyfunc.VERSION_FILE, version.model_dump_json(indent=2))
    ledger.add_version(version)
    return version


def mirror_aliases(store: MlflowStore, ledger: Ledger) -> None:
    pending = ledger.unmirrored()
    for model in KINDS:
        if not ledger.decisions(model):
            continue
        for alias, number in ledger.aliases(model).items():
            if number is None:
                store.client.delete_registered_model_alias(model, alias)
            else:
                store.client.set_registered_model_alias(model, alias, str(number))
    ledger.mark_mirrored(pending)


def _create_version(
    store: MlflowStore,
    trial: Trial,
    run_id: str,
    bundle: Path,
    dvc_lock: Path,
    tags: dict[str, str],
) -> ModelVersion:
    client = store.client
    logged = client.create_logged_model(store.experiment_id, trial.model, source_run_id=run_id)
    with tempfile.TemporaryDirectory() as scratch:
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
    if not client.search_registered_models(f"name = '{trial.model}'"):
        client.create_registered_model(trial.model)
    with store.as_default():
        return client.create_model_version(
            trial.model, logged.model_uri, run_id, tags, model_id=logged.model_id
        )
