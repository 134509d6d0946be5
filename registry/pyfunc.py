"""What `mlflow.pyfunc.load_model` calls. Stored versions import `load_stored`, so it stays."""

import json
from pathlib import Path

from ..components.answering.predictor import Predictor, load_predictor

VERSION_FILE = "version.json"


def load_stored(bundle: Path) -> Predictor:
    # The number is given at registration, so its file lies beside MLflow's own and not inside.
    record = bundle.parents[1] / VERSION_FILE
    number = json.loads(record.read_bytes())["number"] if record.exists() else None
    return load_predictor(bundle, number)
