"""The base of every group of settings."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationInfo, model_validator


class Settings(BaseModel):
    """Frozen, and strict about unknown keys. A field's docstring is its comment in params.yaml."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
    before_added: ClassVar[Mapping[str, Any]] = {}
    """What stored models did before a setting existed, where that is not its default."""

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> Self:
        return cls.model_validate(values, context="stored")

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: Any, about: ValidationInfo) -> Any:
        return {**cls.before_added, **values} if about.context == "stored" else values


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested values by their dotted names. A list of floats is numbered from 1."""
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        elif isinstance(value, list) and all(isinstance(part, float) for part in value):
            yield from ((f"{prefix}{name}.{n}", part) for n, part in enumerate(value, start=1))
        else:
            yield prefix + name, value


def differing(one: Mapping[str, Any], other: Mapping[str, Any]) -> set[str]:
    """The dotted names of the settings that only one has, or that the two set otherwise."""
    ours, theirs = dict(flatten(one)), dict(flatten(other))
    return {name for name in ours | theirs if ours.get(name, ...) != theirs.get(name, ...)}
