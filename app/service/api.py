"""The routes."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib import metadata
from typing import Any, cast

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException

from ...components.answering import request as shapes
from ...components.answering.recommending import GeneratorPredictor
from ...components.data.times import now_micros, to_iso
from ...components.errors import ChronoRecError, TransientError
from ...components.kinds import Kind
from ...components.roles import ROLES
from ...flows.serving.model_pool import LEDGER_SECONDS, ModelPool
from ...registry.records import Exposure
from .batcher import Batcher
from .events import Events, Stored, parse_events
from .guard import Guard, is_trusted, read_body, refusal
from .metrics import Measuring, Metrics

_LARGE_BYTES, _LARGE_AT_ONCE = 1 << 15, 2
_BODIES: dict[str, TypeAdapter[Any]] = {"Request": TypeAdapter(shapes.Request), "Events": Events}


def create_app(pool: ModelPool, token: str | None) -> FastAPI:
    app = FastAPI(title="ChronoRec", version=metadata.version("chronorec"), redoc_url=None)
    metrics, batcher, large = Metrics(pool), Batcher(), asyncio.Semaphore(_LARGE_AT_ONCE)
    writer = ThreadPoolExecutor(1)  # SQLite has one writer, and makes any other sleep
    app.add_middleware(Guard, token=token)
    app.add_middleware(Measuring, metrics=metrics)
    for kind in (HTTPException, ChronoRecError):
        app.add_exception_handler(kind, _as_refusal)

    async def answer(model: Kind, http: Request) -> Response:
        body = await read_body(http)
        arrived, started = now_micros(), time.perf_counter()
        # Parsed, a body takes many times its size. Large ones wait as bytes, and hold up no other.
        async with large if len(body) > _LARGE_BYTES else nullcontext():
            return await answer_body(model, body, arrived, started)

    async def answer_body(model: Kind, body: bytes, arrived: int, started: float) -> Response:
        role = ROLES[model]
        request = shapes.parse_request(body, "The request", needs_candidates=role.needs_candidates)
        if not (choice := pool.choose(model, request.user_id)):
            raise TransientError(f"No {model} is being served. /health says more.")
        predictor, choices = choice.predictor, [choice]
        second = role.reranked_by if request.rerank else None
        if second and (ranker := pool.choose(second, request.user_id)):
            predictor = cast(GeneratorPredictor, predictor).beside(ranker.predictor)
            choices.append(ranker)
        versions = model, *(one.predictor.version for one in choices)
        found = await batcher.answer(versions, predictor, predictor.parse(request, "The request"))
        milliseconds = 1000 * (time.perf_counter() - started)
        for _, test, arm in choices:
            if test and arm and request.user_id:
                pool.exposures.append(Exposure(test, request.user_id, arm, arrived, milliseconds))
                found.setdefault("experiments", {})[test] = arm
        metrics.fallbacks.labels(model).inc("fallback" in found)
        return JSONResponse(found)

    def store(body: bytes) -> Stored:
        rows, left_out = parse_events(body, pool.timezone())
        stored = pool.store(rows)
        return Stored(stored=stored, ignored=len(rows) + left_out - stored)

    @app.post("/recommend", response_model=shapes.Answer, openapi_extra=_takes("Request"))
    async def recommend(http: Request) -> Response:
        """The user's next items."""
        return await answer("generator", http)

    @app.post("/rank", response_model=shapes.Answer, openapi_extra=_takes("Request"))
    async def rank(http: Request) -> Response:
        """The candidates, by their chance of a click."""
        return await answer("ranker", http)

    @app.post("/events", openapi_extra=_takes("Events"))
    async def events(http: Request) -> Stored:
        """Takes an event or a list of them, and answers once they are on disk."""
        writing = asyncio.wrap_future(writer.submit(store, await read_body(http)))
        try:
            done = await asyncio.wait_for(writing, 2 * LEDGER_SECONDS)
        except TimeoutError:
            raise TransientError("The ledger is too slow. Send the events again.") from None
        metrics.events.labels("stored").inc(done.stored)
        metrics.events.labels("ignored").inc(done.ignored)
        return done

    @app.get("/health")
    async def health(http: Request) -> dict[str, Any]:
        """200 while the process lives. With a token set, the causes need it."""
        problems, trusted = pool.monitor.problems(), is_trusted(http.headers, token)
        return {
            "status": "degraded" if problems else "ok",
            "models": {
                model: {
                    "version": one.version,
                    "trained_through": to_iso(one.manifest.trained_through),
                }
                for model, one in pool.champions().items()
            },
            "problems": list(problems.values() if trusted else problems),
            "alarms": [one.detail if trusted else one.name for one in pool.monitor.alarms],
        }

    @app.get("/ready")
    async def ready() -> Response:
        """200 once a model is being served, and 503 until then."""
        if not pool.champions():
            raise TransientError("No model is being served. /health says more.")
        return JSONResponse({"ready": True})

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        return Response(metrics.render(), media_type=CONTENT_TYPE_LATEST)

    _document(app, token)
    return app


async def _as_refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    return refusal(503 if isinstance(error, TransientError) else 422, str(error))


def _takes(body: str) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{body}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _document(app: FastAPI, token: str | None) -> None:
    """Bodies are parsed as files' lines are, and not by FastAPI, so it has to be told of them."""
    document = app.openapi()
    components = document["components"]
    for name, body in _BODIES.items():
        schema = body.json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] |= schema.pop("$defs") | {name: schema}
    if token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
