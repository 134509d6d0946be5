"""The two kinds of model."""

from typing import Literal

from .errors import ChronoRecError

Kind = Literal["generator", "ranker"]
KINDS: tuple[Kind, ...] = ("generator", "ranker")


def require_kind(name: str) -> Kind:
    for kind in KINDS:
        if name == kind:
            return kind
    raise ChronoRecError(f"There is no model {name!r}. Choose {' or '.join(KINDS)}.")
