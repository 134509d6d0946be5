"""What the flows, the registry and the app may ask of a role.

Roles import late, so that settings need no torch and no stage loads another role's code.
"""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from ..algorithm import SETTINGS_FILE, Algorithm, Algorithms, Inputs
from ..evaluation.figures import Figures
from ..kinds import Kind

if TYPE_CHECKING:
    import polars as pl

    from ..answering.live import Live
    from ..answering.predictor import Predictor, Reranker
    from ..data.dataset import Dataset
    from ..evaluation.bootstrap import UserScores
    from ..evaluation.report import Estimate, Report
    from ..evaluation.settings import EvaluationSettings
    from ..training.loop import Epoch


class Model(Protocol):
    @property
    def reads_text(self) -> bool:
        """Whether a new item has to be described to it."""

    def save(self, folder: Path) -> None: ...


M = TypeVar("M", bound=Model)


class Role(ABC, Generic[M]):
    name: Kind
    section: str
    """Of params.yaml, with its variants."""
    algorithms: Algorithms
    code: tuple[str, ...]
    """The parts of components/ that its training runs."""
    figures: Figures
    needs_candidates: bool
    """Whether a request must bring the items to score."""
    reads_impressions: bool
    """Whether its stored histories keep what was not clicked, and each event's context."""
    evaluates_on_device: bool
    reranked_by: Kind | None = None

    def train(self, variant: Algorithm, inputs: Inputs, out: Path) -> "list[Epoch]":
        model, curve = variant.train(inputs)
        model.save(out)
        return curve

    def refresh(self, trained: Path, inputs: Inputs, out: Path) -> "list[Epoch]":
        """Store a model that knows the whole log, with what the gate needs in order to judge it."""
        from ..answering.bundle import REFRESH

        evaluated = self.load(trained)
        fresh, curve = self.variant_in(trained).refresh(evaluated, inputs)
        self.store(fresh, out, inputs.data)
        if fresh.reads_text:
            inputs.describer().save(out)
        if curve:
            self.refresh_outcomes(fresh, evaluated, inputs.data).write_parquet(out / REFRESH)
        return curve

    def store(self, model: M, folder: Path, data: "Dataset") -> None:
        """With all that it needs in order to answer requests."""
        from ..answering.bundle import write_bundle

        model.save(folder)
        write_bundle(folder, self.name, data, impressions=self.reads_impressions)

    def variant_in(self, folder: Path) -> Algorithm:
        return self.algorithms.parse(json.loads((folder / SETTINGS_FILE).read_bytes()), stored=True)

    def load(self, folder: Path) -> M:
        model: M = self.variant_in(folder).load(folder)
        return model

    @abstractmethod
    def evaluate(
        self, model: M, data: "Dataset", settings: "EvaluationSettings"
    ) -> "tuple[Report, UserScores]":
        """The report, and each test user's part of the primary metric."""

    @abstractmethod
    def latency_ms(self, model: M, data: "Dataset") -> float:
        """Of one request."""

    @abstractmethod
    def refresh_outcomes(self, fresh: M, evaluated: M, data: "Dataset") -> "pl.DataFrame":
        """What both sets of weights make of the test window, with no metric applied.

        The evaluation weights are given the refreshed model's counts, so that only weights differ.
        """

    @abstractmethod
    def refresh_gain(self, outcomes: "pl.DataFrame") -> "Estimate":
        """In the primary metric, signed so that more is better."""

    @abstractmethod
    def extend(self, folder: Path, new: "pl.DataFrame", known: "pl.DataFrame", cache: Path) -> M:
        """The stored model with the `new` items. `cache` holds embedded texts."""

    @abstractmethod
    def predictor(
        self, folder: Path, version: int | None, live: "Live", reranker: "Reranker"
    ) -> "Predictor":
        """The stored model, ready to answer."""
