"""What `mlflow.pyfunc.load_model` calls. Stored versions name this module, so it must not move."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..components.answering.request import Answer
from .ledger import Ledger
from .locations import ARTIFACTS, LEDGER
from .stores import STORES_FILE, Stores

if TYPE_CHECKING:
    from ..components.answering.predictor import Predictor

VERSION_FILE = "version.json"


@dataclass(frozen=True)
class PyfuncModel:
    predictor: "Predictor"

    def predict(self, model_input: Any, params: object = None) -> list[Answer]:
        """Takes one request, a list of them, or a pandas frame with one in each row."""
        if isinstance(model_input, Mapping):
            model_input = [model_input]
        elif hasattr(model_input, "to_json"):
            rows = model_input.to_json(orient="records", date_format="iso", date_unit="us")
            model_input = json.loads(rows)
        return self.predictor.answer(model_input)


def _load_pyfunc(data_path: str) -> PyfuncModel:
    from ..components.answering.loading import load_predictor
    from .loading import load_in_workspace

    bundle = Path(data_path)
    # The number is given at registration, so its file lies beside MLflow's own.
    record = bundle.parents[1] / VERSION_FILE
    number = json.loads(record.read_bytes())["number"] if record.exists() else None
    for folder in bundle.resolve().parents:
        root = folder.parent
        if folder.name == ARTIFACTS and any((root / n).exists() for n in (LEDGER, STORES_FILE)):
            ledger = Ledger(Stores.of(root).ledger(root))
            return PyfuncModel(load_in_workspace(root, ledger, bundle, number))
    return PyfuncModel(load_predictor(bundle, number))
