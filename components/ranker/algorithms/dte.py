"""The default ranker: attention over a history, with DTE or another encoding of time."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...algorithm import Algorithm, Inputs
from ...data.settings import DataSettings
from ..settings import RankerSettings

if TYPE_CHECKING:
    from ...training.loop import Epoch
    from ..model import Ranker


class DteRanker(RankerSettings, Algorithm):
    def train(self, inputs: Inputs) -> "tuple[Ranker, list[Epoch]]":
        from ..training import train_ranker

        text = inputs.text_vectors()
        return train_ranker(inputs.data, self, inputs.seed, text, inputs.checkpoint)

    def refresh(self, model: "Ranker", inputs: Inputs) -> "tuple[Ranker, list[Epoch]]":
        from ..training import refresh_ranker

        return refresh_ranker(model, inputs.data, inputs.seed, inputs.checkpoint)

    def load(self, folder: Path) -> "Ranker":
        from ..model import Ranker

        return Ranker.load(folder)

    def misfit(self, data: DataSettings) -> str | None:
        fits = self.burst_entity in (None, *data.attribute_cols)
        return None if fits else "burst_entity is not one of data.attribute_cols"
