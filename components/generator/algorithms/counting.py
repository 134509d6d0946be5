"""The base of the algorithms that count, and have no network."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ...algorithm import Algorithm, Inputs

if TYPE_CHECKING:
    from torch import Tensor

    from ...data.dataset import Dataset
    from ...training.loop import Epoch
    from ..counting_model import CountingModel
    from ..signals.history_features import HistoryFeatures

Tables = Mapping[str, "Tensor"]


class Counting(Algorithm):
    """A subclass writes `score`, and `count` if popularity, trend and neighbours are not enough."""

    may_hide_seen: ClassVar[bool] = True
    """If so, a user's own items come last wherever that does better on validation."""
    needs_every_item: ClassVar[bool] = True
    """False if its best items are always popular, trending or in the history."""

    def count(self, data: "Dataset") -> dict[str, Any]:
        """Arrays with a row for each item, which `score` gets as tensors. New items get zeros."""
        return {}

    @abstractmethod
    def score(self, history: "HistoryFeatures", tables: Tables) -> "Tensor":
        """A new tensor of [queries, items]. No history is empty."""

    def weights(self, scores: "Tensor") -> "Tensor":
        """The scores as amounts of at least 0, whose shares an answer gives."""
        return scores

    def train(self, inputs: Inputs) -> "tuple[CountingModel, list[Epoch]]":
        from ..counting_model import CountingModel

        return CountingModel.fit(self, inputs.data, inputs.content()), []

    def refresh(
        self, model: "CountingModel", inputs: Inputs
    ) -> "tuple[CountingModel, list[Epoch]]":
        return model.with_counts_of(inputs.data), []

    def load(self, folder: Path) -> "CountingModel":
        from ..counting_model import CountingModel

        return CountingModel.load(self, folder)
