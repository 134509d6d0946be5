from itertools import islice

import mlflow
import pytest
from alembic import command
from alembic.script import ScriptDirectory
from chronorec.registry.locations import tracking_uri
from chronorec.registry.mlflow_store import MlflowStore
from chronorec.registry.mlflow_tables import is_of_another_mlflow
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base as InitialBase
from sqlalchemy import create_engine

from chronorec import ChronoRecError


def test_the_callers_own_store_still_follows_its_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///first.db")
    store = MlflowStore(tmp_path)
    with store.as_default():
        assert mlflow.get_tracking_uri() == store.uri
    assert mlflow.get_tracking_uri() == "sqlite:///first.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///second.db")
    assert mlflow.get_tracking_uri() == "sqlite:///second.db"


def test_a_store_of_an_older_mlflow_is_migrated(tmp_path):
    url = tracking_uri(tmp_path)
    InitialBase.metadata.create_all(create_engine(url))
    config = _get_alembic_config(url)
    *_, older = islice(ScriptDirectory.from_config(config).walk_revisions(), 6)
    command.upgrade(config, older.revision)
    assert is_of_another_mlflow(tmp_path / "mlflow.db")
    assert MlflowStore(tmp_path).numbers("ranker") == set()
    assert not is_of_another_mlflow(tmp_path / "mlflow.db")

    with create_engine(url).begin() as store:
        store.exec_driver_sql("UPDATE alembic_version SET version_num = 'newer'")
    before = (tmp_path / "mlflow.db").read_bytes()
    with pytest.raises(ChronoRecError, match="If a newer MLflow wrote it"):
        MlflowStore(tmp_path)
    assert (tmp_path / "mlflow.db").read_bytes() == before
