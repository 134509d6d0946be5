"""A stored generator that answers requests, with a ranker's help where they ask for it."""

import copy
from collections.abc import Hashable
from pathlib import Path

from ..errors import ChronoRecError
from ..generator.recommender import Recommender
from .filters import Filters
from .live import Live
from .predictor import Predictor, Reranker, best_first, scored
from .request import DEFAULT_K, Answer, Request, RequestLike, ScoredItem

SHORTLIST = 50
_RANKERS_SAY, _SUREST = 0.2, 0.999


class GeneratorPredictor(Predictor):
    def __init__(
        self, model: Recommender, folder: Path, version: int | None, live: Live, reranker: Reranker
    ) -> None:
        super().__init__(folder, version, live)
        self.model, self.reranker = model.limited_to(self.lookup.items), reranker
        self.is_light = model.is_light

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
        return max(_wanted(request), self.model.least_width), bool(request.rerank)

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
            for request, answer, order in zip(requests, answers, orders, strict=True):
                ranked = order["items"]
                if not ranker.lookup.labelled:
                    ranked = _adjusted(answer["items"], ranked)
                answer["items"] = ranked[: request.k or DEFAULT_K]
                answer["ranker_version"] = ranker.version
        return answers


def _wanted(request: Request) -> int:
    k = request.k or DEFAULT_K
    return max(SHORTLIST, 2 * k) if request.rerank else k


def _for_the_ranker(request: Request, shortlist: Answer) -> Request:
    """The generator has applied the filters, by attributes that the ranker may not have."""
    candidates = [item["item_id"] for item in shortlist["items"]]
    done = dict.fromkeys(("where", "exclude", "exclude_seen", "rerank", "k"))
    return request.model_copy(update=done | {"candidates": candidates})


def _adjusted(shortlist: list[ScoredItem], ranked: list[ScoredItem]) -> list[ScoredItem]:
    """The generator's shares, weighted by the odds of a ranker that had no labels.

    Such a ranker has only told events from random items, and alone orders a shortlist badly.
    """
    shares = {item["item_id"]: item["score"] for item in shortlist}
    weights = {}
    for item in ranked:
        chance = min(item["score"], _SUREST)
        weights[item["item_id"]] = shares[item["item_id"]] * (chance / (1 - chance)) ** _RANKERS_SAY
    total = sum(weights.values()) or 1
    return best_first(weights, (weight / total for weight in weights.values()))
