"""An algorithm fills a role. Its fields are a variant's settings, and its methods make the model.

Settings are read by commands that must start quickly, so an algorithm's file imports torch late.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from .settings import Settings

if TYPE_CHECKING:
    from .arrays import Floats
    from .codebook.settings import CodebookSettings
    from .content.items import Content, Describer
    from .data.dataset import Dataset
    from .data.settings import DataSettings
    from .training.checkpoint import Checkpoint
    from .training.loop import Epoch

SETTINGS_FILE = "settings.json"
"""Every stored model has one, which names its algorithm."""


@dataclass(frozen=True)
class Inputs:
    """Of a training or a refresh. The folders are read only by an algorithm that needs them."""

    data: "Dataset"
    seed: int
    embedded: Path
    codebook: Path | None = None
    checkpoint: "Checkpoint | None" = None

    def content(self) -> "Content":
        from .content.items import Content

        return Content.load(self.embedded)

    def describer(self) -> "Describer":
        from .content.items import Describer

        return Describer.load(self.embedded)

    def text_vectors(self) -> "Floats | None":
        """Vectors made without text come from clicks, and would give a ranker its labels."""
        return self.content().vectors if self.describer().model else None


class Algorithm(Settings):
    algorithm: str

    @abstractmethod
    def train(self, inputs: Inputs) -> "tuple[Any, list[Epoch]]":
        """The model and its learning curve. It learns from the training window, and may be
        stopped and tuned on the validation window."""

    @abstractmethod
    def refresh(self, model: Any, inputs: Inputs) -> "tuple[Any, list[Epoch]]":
        """A copy that knows the whole log. With no epochs, its weights count as unchanged."""

    @abstractmethod
    def load(self, folder: Path) -> Any:
        """What the model's `save` wrote."""

    @property
    def codebook_settings(self) -> "CodebookSettings | None":
        """With these, a codebook is fitted before it trains."""
        return None

    @property
    def uses_ids(self) -> bool:
        """Whether its answers depend on that codebook, whose health the gate then checks."""
        return False

    def misfit(self, data: "DataSettings") -> str | None:
        """What is wrong with these settings for that log, starting with the setting's name."""
        return None


class Algorithms(Mapping[str, type[Algorithm]]):
    """Those of one role, by name. A variant that names none has the first."""

    def __init__(self, package: str, classes: dict[str, str]) -> None:
        self._package, self._classes = package, classes

    def __getitem__(self, name: str) -> type[Algorithm]:
        module, _, attribute = self._classes[name].partition(".")
        found: type[Algorithm] = getattr(import_module(f".{module}", self._package), attribute)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def parse(self, given: object, *, stored: bool = False) -> Algorithm:
        """A variant's settings. Blank ones are the defaults."""
        if isinstance(given, BaseModel):
            given = given.model_dump(exclude_unset=True)
        values = {} if given is None else given
        if not isinstance(values, Mapping):
            raise ValueError("a variant is a mapping of settings, such as {algorithm: NAME} or {}")
        name = values.get("algorithm", next(iter(self)))
        if name not in list(self):
            raise _invalid("algorithm", f"there is no {name!r}. Choose from {', '.join(self)}")
        kind = self[name]
        if unknown := [key for key in values if key not in kind.model_fields]:
            raise _invalid(unknown[0], f"unknown key. {name} has {', '.join(kind.model_fields)}")
        return kind.from_stored(values) if stored else kind.model_validate(values)


def _invalid(key: object, problem: str) -> ValidationError:
    """Pydantic puts the path of the variant before the key."""
    error = PydanticCustomError("variant", "{problem}", {"problem": problem})
    details = InitErrorDetails(type=error, loc=(str(key),), input=key)
    return ValidationError.from_exception_data("variant", [details])
