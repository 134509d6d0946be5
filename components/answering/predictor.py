"""A stored generator or ranker that answers requests."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from pathlib import Path

import polars as pl

from ..data.ingest import CONTEXT
from ..errors import ChronoRecError
from ..generator.model import Generator
from ..ranker.model import Ranker
from .bundle import read_manifest
from .filters import Filters
from .lookup import Lookup
from .request import DEFAULT_K, Answer, Request, RequestLike, ScoredItem, parse_request

Blocked = Callable[[], Collection[str]]
"""Gives the ids that no answer may hold. It is asked at each call of `answer`."""


class Predictor(ABC):
    def __init__(self, folder: Path, version: int | None, blocked: Blocked) -> None:
        self.manifest, self.version, self.blocked = read_manifest(folder), version, blocked
        self.lookup = Lookup(folder, self.manifest.timezone)

    def parse(self, given: RequestLike, where: str) -> Request:
        request = parse_request(given, where, needs_candidates=self.manifest.kind == "ranker")
        if unknown := [name for name in request.where or () if name not in self.lookup.attributes]:
            raise ChronoRecError(
                f"{where}: where names {unknown[0]!r}, which is not an item attribute. This "
                f"version has: {', '.join(self.lookup.attributes) or 'none'}."
            )
        return request

    def answer(self, requests: Iterable[RequestLike]) -> list[Answer]:
        """One answer for each request, in order. No request affects another's answer."""
        parsed = [self.parse(given, f"Request {n}") for n, given in enumerate(requests, start=1)]
        groups = defaultdict(list)
        for place, request in enumerate(parsed):
            groups[self._group(request)].append(place)
        answers: dict[int, Answer] = {}
        for places in groups.values():
            alike = self._answer_alike([parsed[place] for place in places])
            answers.update(zip(places, alike, strict=True))
        return [answers[place] for place in range(len(parsed))]

    @abstractmethod
    def _group(self, request: Request) -> Hashable:
        """Requests of one group share their batches."""

    @abstractmethod
    def _answer_alike(self, requests: list[Request]) -> list[Answer]: ...

    def _answer(self, request: Request, items: list[ScoredItem]) -> Answer:
        answer = Answer(id=request.id, items=items, model_version=self.version)
        named = [*(request.candidates or ()), *(request.basket or ())]
        if unknown := [item_id for item_id in named if item_id not in self.lookup.index]:
            answer["unknown_items"] = unknown
        return answer


class GeneratorPredictor(Predictor):
    def __init__(self, folder: Path, version: int | None, blocked: Blocked) -> None:
        super().__init__(folder, version, blocked)
        self.model = Generator.load(folder)

    def _group(self, request: Request) -> Hashable:
        # A k above the beam widens the search, and must not widen it for other requests.
        return max(request.k or DEFAULT_K, self.model.network.settings.beam)

    def _answer_alike(self, requests: list[Request]) -> list[Answer]:
        queries = self.lookup.queries(requests, same_time=True).positives(self.model.n_items)
        filters = Filters(self.lookup, requests, queries, self.blocked())
        ks = [request.k or DEFAULT_K for request in requests]
        items, scores = self.model.recommend(queries, max(ks), filters.masks)
        answers = []
        for row, (request, k, length) in enumerate(zip(requests, ks, queries.lengths, strict=True)):
            best = zip(items[row, :k].tolist(), scores[row, :k].tolist(), strict=True)
            scored = [_scored(self.lookup.item_ids[item], p) for item, p in best if item >= 0]
            answers.append(self._answer(request, scored))
            if length == 0:
                answers[-1]["fallback"] = "trending"
        return answers


class RankerPredictor(Predictor):
    def __init__(self, folder: Path, version: int | None, blocked: Blocked) -> None:
        super().__init__(folder, version, blocked)
        self.model = Ranker.load(folder)

    def _group(self, request: Request) -> Hashable:
        # Similar numbers of candidates keep the padding small.
        return len(request.candidates or ()).bit_length()

    def _answer_alike(self, requests: list[Request]) -> list[Answer]:
        queries = self.lookup.queries(requests, same_time=False)
        filters = Filters(self.lookup, requests, queries, self.blocked())
        lists = [filters.candidates(row) for row in range(len(requests))]
        schema = self.model.network.schema
        columns = {
            column: [(r.context or {}).get(column.removeprefix(CONTEXT)) for r in requests]
            for column in (vocabulary.column for vocabulary in schema.context)
        }
        context = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
        scores = self.model.probabilities(
            queries, self.lookup.numbers(lists), schema.encode_context(context, len(requests))
        )
        answers = []
        for request, item_ids, row, length in zip(
            requests, lists, scores.tolist(), queries.lengths, strict=True
        ):
            scored = sorted(map(_scored, item_ids, row), key=lambda item: -item["score"])
            answers.append(self._answer(request, scored[: request.k]))
            if length == 0:
                answers[-1]["fallback"] = "no_history"
        return answers


def load_predictor(
    folder: Path, version: int | None = None, blocked: Blocked = frozenset
) -> Predictor:
    if read_manifest(folder).kind == "generator":
        return GeneratorPredictor(folder, version, blocked)
    return RankerPredictor(folder, version, blocked)


def _scored(item_id: str, score: float) -> ScoredItem:
    return {"item_id": item_id, "score": float(f"{score:.7g}")}
