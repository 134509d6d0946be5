"""What a stored generator and a stored ranker share in answering requests."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

import torch
from pydantic import BaseModel

from ..data.times import to_iso
from ..data.vocabulary import Vocabulary
from ..errors import ChronoRecError
from ..training.threads import using_threads
from .bundle import read_manifest
from .live import Live
from .lookup import Lookup
from .request import Answer, Request, RequestLike, ScoredItem, parse_request

_FEW_REQUESTS = 4


class ReadEvent(BaseModel):
    item_id: str | None
    """None for an item that this version does not know."""
    title: str | None
    time: str
    label: int


class Predictor(ABC):
    needs_candidates = False
    is_light: bool
    """Whether one request takes only milliseconds."""

    def __init__(
        self,
        folder: Path,
        version: int | None,
        live: Live,
        context: Sequence[Vocabulary] = (),
    ) -> None:
        self.manifest, self.version, self.live = read_manifest(folder), version, live
        self.lookup = Lookup(folder, self.manifest, live, context)

    def parse(self, given: RequestLike, where: str) -> Request:
        request = parse_request(given, where, needs_candidates=self.needs_candidates)
        if unknown := [name for name in request.where or () if name not in self.lookup.attributes]:
            raise ChronoRecError(
                f"{where}: where names {unknown[0]!r}, which is not an item attribute. This "
                f"version has: {', '.join(self.lookup.attributes) or 'none'}."
            )
        return request

    def probe(self) -> None:
        """Raises unless it gives sound scores to a known user and to an unknown one."""
        candidates = self.lookup.item_ids[:5] if self.needs_candidates else None
        users = (next(iter(self.lookup.spans), None), None)
        for answer in self.answer({"user_id": user, "candidates": candidates} for user in users):
            scores = [item["score"] for item in answer["items"]]
            if not (scores or self.live.blocked()) or not all(map(math.isfinite, scores)):
                raise ValueError("it gives no scores")

    def answer(self, requests: Iterable[RequestLike]) -> list[Answer]:
        """One answer for each request, in order. No request affects another's answer."""
        parsed = [self.parse(given, f"Request {n}") for n, given in enumerate(requests, start=1)]
        groups = defaultdict(list)
        for place, request in enumerate(parsed):
            groups[self._group(request)].append(place)
        answers: dict[int, Answer] = {}
        for places in groups.values():
            # Threads that share out so little work mostly wait, and for long on a busy machine.
            is_small = self.is_light and len(places) <= _FEW_REQUESTS
            with torch.inference_mode(), using_threads(1) if is_small else nullcontext():
                alike = self._answer_alike([parsed[place] for place in places])
            answers.update(zip(places, alike, strict=True))
        return [answers[place] for place in range(len(parsed))]

    def history(self, given: RequestLike) -> list[ReadEvent]:
        """The events that a request would be answered from, oldest first."""
        request = parse_request(given, "The request", needs_candidates=False)
        events = self.lookup.queries([request], same_time=True).events
        return self._described(events.item.tolist(), events.time.tolist(), events.label.tolist())

    def _described(self, items: list[int], times: list[int], labels: list[int]) -> list[ReadEvent]:
        titles = self.lookup.items["title"]
        return [
            ReadEvent(
                item_id=self.lookup.item_ids[item] if item >= 0 else None,
                title=titles[item] if item >= 0 else None,
                time=to_iso(time),
                label=label,
            )
            for item, time, label in zip(items, times, labels, strict=True)
        ]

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


Reranker = Callable[[], Predictor | None]
"""Gives the ranker, if there is one. It is asked only for requests with `rerank`."""


def scored(item_id: str, score: float) -> ScoredItem:
    return {"item_id": item_id, "score": float(f"{score:.7g}")}


def best_first(item_ids: Iterable[str], scores: Iterable[float]) -> list[ScoredItem]:
    """Items whose rounded scores are equal keep their order."""
    return sorted(map(scored, item_ids, scores), key=lambda item: -item["score"])
