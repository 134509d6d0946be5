from itertools import islice

import mlflow
import pytest
from alembic import command
from alembic.script import ScriptDirectory
from chronorec.registry.locations import tracking_uri
from chronorec.registry.mlflow_store import MlflowStore
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base as InitialBase
from sqlalchemy import create_engine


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
    with pytest.raises(mlflow.MlflowException, match="out-of-date"):
        mlflow.MlflowClient(url, url)
    assert MlflowStore(tmp_path).numbers("ranker") == set()
