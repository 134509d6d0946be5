"""A stored generator or ranker that answers requests."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

import polars as pl

from ..data.ingest import CONTEXT
from ..generator.model import Generator
from ..ranker.model import Ranker
from .bundle import Manifest, read_manifest
from .lookup import Lookup
from .request import DEFAULT_K, Answer, Request, RequestLike, ScoredItem, parse_request


class Predictor(ABC):
    def __init__(self, folder: Path, manifest: Manifest, version: int | None) -> None:
        self.manifest, self.version = manifest, version
        self.lookup = Lookup(folder, manifest.timezone)

    def parse(self, given: RequestLike, where: str) -> Request:
        return parse_request(given, where, needs_candidates=self.manifest.kind == "ranker")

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

    def _group(self, request: Request) -> Hashable:
        """Requests of one group share a batch. Similar sizes keep its padding small."""
        return len(request.candidates or ()).bit_length()

    @abstractmethod
    def _answer_alike(self, requests: list[Request]) -> list[Answer]: ...

    def _answer(self, request: Request, items: list[ScoredItem]) -> Answer:
        answer = Answer(id=request.id, items=items, model_version=self.version)
        named = request.candidates or ()
        if unknown := [item_id for item_id in named if item_id not in self.lookup.index]:
            answer["unknown_items"] = unknown
        return answer


class GeneratorPredictor(Predictor):
    def __init__(self, folder: Path, manifest: Manifest, version: int | None) -> None:
        super().__init__(folder, manifest, version)
        self.model = Generator.load(folder)

    def _group(self, request: Request) -> Hashable:
        # A k above the beam widens the search, and must not widen it for other requests.
        width = max(request.k or DEFAULT_K, self.model.network.settings.beam)
        return super()._group(request), width

    def _answer_alike(self, requests: list[Request]) -> list[Answer]:
        queries = self.lookup.queries(requests, same_time=True).positives(self.model.n_items)
        lists = [request.candidates for request in requests if request.candidates]
        ks = [request.k or DEFAULT_K for request in requests]
        given = self.lookup.numbers(lists) if lists else None
        items, scores = self.model.recommend(queries, max(ks), given)
        answers = []
        for row, (request, k, length) in enumerate(zip(requests, ks, queries.lengths, strict=True)):
            best = zip(items[row, :k].tolist(), scores[row, :k].tolist(), strict=True)
            scored = [_scored(self.lookup.item_ids[item], p) for item, p in best if item >= 0]
            answers.append(self._answer(request, scored))
            if length == 0:
                answers[-1]["fallback"] = "trending"
        return answers


class RankerPredictor(Predictor):
    def __init__(self, folder: Path, manifest: Manifest, version: int | None) -> None:
        super().__init__(folder, manifest, version)
        self.model = Ranker.load(folder)

    def _answer_alike(self, requests: list[Request]) -> list[Answer]:
        queries = self.lookup.queries(requests, same_time=False)
        lists = [request.candidates or [] for request in requests]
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


def load_predictor(folder: Path, version: int | None = None) -> Predictor:
    manifest = read_manifest(folder)
    if manifest.kind == "generator":
        return GeneratorPredictor(folder, manifest, version)
    return RankerPredictor(folder, manifest, version)


def _scored(item_id: str, score: float) -> ScoredItem:
    return {"item_id": item_id, "score": float(f"{score:.7g}")}
