"""A stored ranker that answers requests, and explains how it read one."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from ..errors import ChronoRecError
from ..evaluation.report import TimeScales
from ..ranker.batch import NO_EVENT
from ..ranker.click_model import ClickModel
from ..ranker.dte import PRIMITIVES
from ..ranker.explain import read, time_scales
from ..ranker.model import Ranker
from .filters import Filters
from .live import Live
from .predictor import Predictor, ReadEvent, best_first
from .request import Answer, Request, RequestLike, parse_request


class Explanation(BaseModel):
    model_version: int | None
    scales: TimeScales
    mixture: dict[str, float] | None
    """This user's weights of recency, hour, weekday and burst. None if no history was read."""
    events: list[ReadEvent]
    """Those that the ranker read, oldest first."""
    attention: list[list[float]]
    """[events, events], as the mean of the heads. Row i is where event i looks, and sums to 1."""
    newest_by_head: list[list[float]]
    """[heads, events]: the newest event's row, which is the one that decides the score."""


class RankerPredictor(Predictor):
    needs_candidates = True

    def __init__(self, model: ClickModel, folder: Path, version: int | None, live: Live) -> None:
        self.model = model
        super().__init__(folder, version, live, self.model.schema.context)
        self.lookup.labelled = self.model.schema.labelled  # format 1 records it only there
        self.is_light = model.is_light
        self.has_attention = isinstance(model, Ranker)

    def explain(self, given: RequestLike) -> Explanation:
        """The bursts are those of the request's first candidate, if it has one."""
        if not isinstance(self.model, Ranker):
            raise ChronoRecError(
                "This ranker reads no history, so there is nothing to explain. "
                "Name a version whose algorithm is dte."
            )
        request = parse_request(given, "The request", needs_candidates=False)
        queries = self.model.readable(self.lookup.queries([request], same_time=False))
        candidate = self.lookup.numbers([request.candidates or ()])[:, 0]
        context = self.lookup.context_codes([request.context])
        batch, mixture, attention = read(self.model, queries, candidate, context)
        real = batch.label[0] != NO_EVENT
        columns = (
            part[0, real].tolist() for part in (batch.item - 1, batch.timeline.time, batch.label)
        )
        events = self._described(*columns)
        weights = attention[0][:, real][:, :, real].double().numpy()
        shares = mixture[0].tolist() if events and mixture is not None else None
        return Explanation(
            model_version=self.version,
            scales=time_scales(self.model),
            mixture=dict(zip(PRIMITIVES, shares, strict=True)) if shares else None,
            events=events,
            attention=np.round(weights.mean(0), 5).tolist(),
            newest_by_head=np.round(weights[:, -1], 5).tolist() if events else [],
        )

    def _group(self, request: Request) -> Hashable:
        # Similar numbers of candidates keep the padding small.
        return len(request.candidates or ()).bit_length()

    def _answer_alike(self, requests: list[Request]) -> list[Answer]:
        queries = self.lookup.queries(requests, same_time=False)
        filters = Filters(self.lookup, requests, queries, self.live.blocked())
        lists = [filters.candidates(row) for row in range(len(requests))]
        context = self.lookup.context_codes([request.context for request in requests])
        scores = self.model.probabilities(queries, self.lookup.numbers(lists), context)
        answers = []
        for request, item_ids, row, length in zip(
            requests, lists, scores.tolist(), self.model.readable(queries).lengths, strict=True
        ):
            found = best_first(item_ids, row)
            answers.append(self._answer(request, found[: request.k]))
            if length == 0:
                answers[-1]["fallback"] = "no_history"
        return answers
