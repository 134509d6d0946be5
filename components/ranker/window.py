"""A window of a log as the problems that rankers are tested on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from .click_model import ClickModel
from .impressions import Impressions


class Window(NamedTuple):
    """Rows from a cutoff on, with candidates and labels that are the same for every variant."""

    rows: Ints
    shown: Impressions
    candidates: Ints
    """[rows, n], as is `labels`."""
    labels: Ints
    user: Ints
    """Of each row, numbered from 0."""

    @classmethod
    def of(cls, ranker: ClickModel, data: Dataset, cutoff: int, most: int) -> "Window":
        rows = data.sample_since(cutoff, most)
        shown = Impressions.at(data, rows, ranker.schema)
        problems = shown.problems(np.arange(len(rows)), np.random.default_rng(0))
        return cls(rows, shown, *problems, np.unique(data.user[rows], return_inverse=True)[1])

    def chances(self, ranker: ClickModel, histories_end: int | None = None) -> Floats:
        queries = self.shown.queries
        if histories_end is not None:
            before = np.concatenate([[0], np.cumsum(queries.events.time < histories_end)])
            end = queries.start + before[queries.end] - before[queries.start]
            queries = replace(queries, end=end)
        return ranker.probabilities(queries, self.candidates, self.shown.context)

    def flat(self) -> tuple[Ints, Ints]:
        """The user and the label of each candidate."""
        return self.user.repeat(self.labels.shape[1]), self.labels.ravel()
