"""One thread that answers, taking together the requests that arrived while it was busy."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Hashable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import NamedTuple

from ...components.answering.predictor import Predictor
from ...components.answering.request import DEFAULT_K, Answer, Request

_MOST_TOGETHER = 10_000


class _Waiting(NamedTuple):
    versions: Hashable
    predictor: Predictor
    request: Request
    result: Future[Answer]


class Batcher:
    def __init__(self) -> None:
        self._queue: SimpleQueue[_Waiting] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    async def answer(self, versions: Hashable, predictor: Predictor, request: Request) -> Answer:
        """Requests with equal `versions` are answered alike by either's predictor."""
        waiting = _Waiting(versions, predictor, request, Future())
        self._queue.put(waiting)
        return await asyncio.wrap_future(waiting.result)

    def _work(self) -> None:
        while True:
            self._answer_those_waiting()

    def _answer_those_waiting(self) -> None:
        taken, size = list[_Waiting](), 0
        while not taken or (self._queue.qsize() and size < _MOST_TOGETHER):
            taken.append(self._queue.get())
            size += _size(taken[-1].request)
        groups = defaultdict(list)
        for waiting in taken:
            if waiting.result.set_running_or_notify_cancel():
                groups[waiting.versions].append(waiting)
        for group in groups.values():
            _answer_together(group)


def _size(request: Request) -> int:
    """About how many events and items are scored for it, which is what takes the memory."""
    lists = (request.history, request.candidates, request.basket)
    return sum(len(one or ()) for one in lists) + 10 * (request.k or DEFAULT_K)


def _answer_together(group: list[_Waiting]) -> None:
    try:
        answers = group[0].predictor.answer(waiting.request for waiting in group)
    except Exception as error:
        # One request's fault must not be the others'.
        if len(group) == 1:
            group[0].result.set_exception(error)
        else:
            for waiting in group:
                _answer_together([waiting])
    else:
        for waiting, answer in zip(group, answers, strict=True):
            waiting.result.set_result(answer)
