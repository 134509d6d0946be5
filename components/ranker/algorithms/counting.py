"""The base of the rankers that count, and have no network."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from ...algorithm import Algorithm, Inputs
from ...arrays import Floats
from ...data.dataset import Dataset

if TYPE_CHECKING:
    from ...training.loop import Epoch
    from ..rate_model import RateModel


class Counting(Algorithm):
    @abstractmethod
    def rates(self, data: Dataset, *, training_only: bool = False) -> Floats:
        """Each item's chance of a click, and last that of any other item.

        With `training_only`, the validation window may tune them, but is not counted.
        """

    def train(self, inputs: Inputs) -> "tuple[RateModel, list[Epoch]]":
        from ..rate_model import RateModel

        data = inputs.data
        return RateModel(self, self.rates(data, training_only=True), data.info.labelled), []

    def refresh(self, model: "RateModel", inputs: Inputs) -> "tuple[RateModel, list[Epoch]]":
        return model.with_counts_of(inputs.data), []

    def load(self, folder: Path) -> "RateModel":
        from ..rate_model import RateModel

        return RateModel.load(self, folder)
