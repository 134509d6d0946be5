"""The file that MLflow copies into each version, and runs to load it."""

from pathlib import Path
from typing import Any

from chronorec.registry.pyfunc import load_stored
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class ChronoRecModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.predictor = load_stored(Path(context.artifacts["bundle"]))

    def predict(self, context: Any, model_input: list[dict[str, Any]], params: Any = None) -> Any:
        return self.predictor.answer(model_input)


set_model(ChronoRecModel())
