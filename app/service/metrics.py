"""The service's Prometheus metrics."""

import time
from typing import TypeVar

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...components.data.times import SECOND
from ...flows.serving.model_pool import ModelPool

_Metric = TypeVar("_Metric", Counter, Gauge)
_ROUTES = ("/recommend", "/rank", "/events")
_BUCKETS = (0.002, 0.005, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self, pool: ModelPool) -> None:
        self.pool, self.registry = pool, CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = self._make(Counter, "requests", "Requests.", "route", "status")
        self.events = self._make(Counter, "events", "Events, stored or ignored.", "result")
        self.fallbacks = self._make(Counter, "fallbacks", "Answers without a history.", "model")
        self.version = self._make(Gauge, "model_version", "The version being served.", "model")
        self.newest = self._make(Gauge, "trained_through_seconds", "Its newest event.", "model")
        self.problems = self._make(Gauge, "problems", "Those that /health lists.")
        self.alarms = self._make(Gauge, "alarms", "Those that `chronorec doctor` lists.")
        self.seconds = Histogram(
            "chronorec_request_seconds",
            "Latency.",
            ["route"],
            registry=self.registry,
            buckets=_BUCKETS,
        )

    def render(self) -> bytes:
        for model, champion in self.pool.champions().items():
            self.version.labels(model).set(champion.version or 0)
            self.newest.labels(model).set(champion.manifest.trained_through / SECOND)
        self.problems.set(len(self.pool.monitor.problems()))
        self.alarms.set(len(self.pool.monitor.alarms))
        return generate_latest(self.registry)

    def _make(self, kind: type[_Metric], name: str, about: str, *labels: str) -> _Metric:
        return kind(f"chronorec_{name}", about, labels, registry=self.registry)


class Measuring:
    """Outermost, so that refused requests are counted too."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") not in _ROUTES:
            await self.app(scope, receive, send)
            return
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noting_status)
        finally:
            self.metrics.requests.labels(scope["path"], status).inc()
            self.metrics.seconds.labels(scope["path"]).observe(time.perf_counter() - started)
