"""Which of a report's figures are shown, and in what unit."""

from collections.abc import Mapping
from typing import NamedTuple

from .report import TARGET_SLICES, USER_GROUPS


class Figures(NamedTuple):
    in_percent: bool
    shown: tuple[str, ...]
    """Beside the primary metric."""
    in_papers: tuple[str, ...]
    """The columns of a preset's tables."""
    slices: Mapping[str, tuple[str, ...]]
    """The groups along each axis."""
    sliced: str
    """The metric that is shown for each group."""
    about_slices: str
    timed: str
    """The work whose latency is recorded."""


NEXT_ITEM = Figures(
    in_percent=True,
    shown=("hr@10", "ndcg@10"),
    in_papers=tuple(f"{metric}@{k}" for k in (3, 5, 10) for metric in ("hr", "ndcg")),
    slices={"target": TARGET_SLICES},
    sliced="ndcg@10",
    about_slices="NDCG@10. A cold item had no event yet. Zero-gap is in the same basket.",
    timed="one recommendation",
)
CLICKS = Figures(
    in_percent=False,
    shown=("auc", "gauc frozen", "gauc running", "calibration error"),
    in_papers=("log loss", "auc", "gauc running", "gauc frozen"),
    slices=USER_GROUPS,
    sliced="log loss",
    about_slices="Log loss, by kind of user.",
    timed="100 candidates",
)
