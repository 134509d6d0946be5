"""The default generator: a network with semantic IDs and an item head, and the blend over both."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...algorithm import Algorithm, Inputs
from ...codebook.settings import CodebookSettings
from ..settings import GeneratorSettings

if TYPE_CHECKING:
    from ...training.loop import Epoch
    from ..model import Generator


class Hybrid(GeneratorSettings, Algorithm):
    @property
    def codebook_settings(self) -> CodebookSettings:
        return self.codebook

    def train(self, inputs: Inputs) -> "tuple[Generator, list[Epoch]]":
        from ...codebook.codebook import Codebook
        from ..training.fitting import train_generator

        assert inputs.codebook
        content = inputs.content()
        codebook = Codebook.load(inputs.codebook, text_width=content.vectors.shape[1])
        return train_generator(inputs.data, content, codebook, self, inputs.seed, inputs.checkpoint)

    def refresh(self, model: "Generator", inputs: Inputs) -> "tuple[Generator, list[Epoch]]":
        from ..training.fitting import refresh_generator

        return refresh_generator(model, inputs.data, inputs.seed, inputs.checkpoint)

    def load(self, folder: Path) -> "Generator":
        from ..model import Generator

        return Generator.load(folder)
