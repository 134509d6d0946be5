"""A stored generator that answers requests, with a ranker's help where they ask for it."""

import copy
from collections.abc import Callable, Hashable
from pathlib import Path

from ..errors import ChronoRecError
from ..generator.model import Generator
from .filters import Filters
from .live import Live
from .predictor import Predictor, scored
from .request import DEFAULT_K, Answer, Request, RequestLike

SHORTLIST = 50
Reranker = Callable[[], Predictor | None]
"""Gives the ranker, if there is one. It is asked only for requests with `rerank`."""


class GeneratorPredictor(Predictor):
    def __init__(self, folder: Path, version: int | None, live: Live, reranker: Reranker) -> None:
        super().__init__(folder, version, live)
        self.model, self.reranker = Generator.load(folder), reranker
        self.is_light = self.model.network.settings.backbone != "language_model"

    def beside(self, ranker: Predictor | None) -> "GeneratorPredictor":
        """The same loaded model, with this ranker for `rerank`."""
        paired = copy.copy(self)
        paired.reranker = lambda: ranker
        return paired

    def parse(self, given: RequestLike, where: str) -> Request:
        request = super().parse(given, where)
        if request.rerank and not self.reranker():
            raise ChronoRecError(
                f"{where}: rerank needs the workspace's champion ranker, and there is none. "
                "Train one with `chronorec run`, or leave rerank out."
            )
        return request

    def _group(self, request: Request) -> Hashable:
        # A k above the beam widens the search, and must not widen it for other requests.
        return max(_wanted(request), self.model.network.settings.beam), bool(request.rerank)

    def _answer_alike(self, requests: list[Request]) -> list[Answer]:
        queries = self.lookup.queries(requests, same_time=True).positives(self.model.n_items)
        filters = Filters(self.lookup, requests, queries, self.live.blocked())
        ks = [_wanted(request) for request in requests]
        items, scores = self.model.recommend(queries, max(ks), filters.masks)
        answers = []
        for row, (request, k, length) in enumerate(zip(requests, ks, queries.lengths, strict=True)):
            best = zip(items[row, :k].tolist(), scores[row, :k].tolist(), strict=True)
            found = [scored(self.lookup.item_ids[item], p) for item, p in best if item >= 0]
            answers.append(self._answer(request, found))
            if length == 0:
                answers[-1]["fallback"] = "trending"
        if requests[0].rerank and (ranker := self.reranker()):
            orders = ranker.answer(map(_for_the_ranker, requests, answers))
            for answer, order in zip(answers, orders, strict=True):
                answer |= {"items": order["items"], "ranker_version": ranker.version}
        return answers


def _wanted(request: Request) -> int:
    k = request.k or DEFAULT_K
    return max(SHORTLIST, 2 * k) if request.rerank else k


def _for_the_ranker(request: Request, shortlist: Answer) -> Request:
    """The generator has applied the filters, by attributes that the ranker may not have."""
    candidates = [item["item_id"] for item in shortlist["items"]]
    done = dict.fromkeys(("where", "exclude", "exclude_seen", "rerank"))
    return request.model_copy(update=done | {"candidates": candidates, "k": request.k or DEFAULT_K})
