"""The HTTP routes."""

import asyncio
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.types import Lifespan

from rarebird.serving.access import check_caller
from rarebird.serving.log import WarningLog
from rarebird.serving.rows import BadRequest, parse_body
from rarebird.serving.schema import MAX_BODY_BYTES, MOST_REASONS, VERSION_HEADER, describe
from rarebird.serving.service import Service

_SMALL_BODY_BYTES = 8 << 10


def _answer(content: object, status: int = 200, version: str | None = None) -> Response:
    return Response(to_json(content), status, {VERSION_HEADER: version} if version else None, "application/json")


def _n_reasons(request: Request) -> int:
    given = request.query_params.get("reasons", "0")
    if given not in map(str, range(MOST_REASONS + 1)):
        raise BadRequest(f'"reasons" must be a whole number from 0 to {MOST_REASONS}.', "reasons")
    return int(given)


def _score(service: Service, n_reasons: int, body: bytes) -> Response:
    rows, is_list = parse_body(body)
    results, version = service.score(rows, n_reasons)
    return _answer(results if is_list else results[0], version=version)


def _label(service: Service, body: bytes) -> Response:
    rows, _ = parse_body(body)
    n_taken, version = service.label(rows)
    return _answer({"n_labels": n_taken, "n_ignored": len(rows) - n_taken}, version=version)


def build_app(service: Service, token: bytes | None, log: WarningLog, lifespan: Lifespan[FastAPI]) -> FastAPI:
    app = FastAPI(
        lifespan=lifespan,
        max_body_size=MAX_BODY_BYTES,
        # The schema changes with the champion, and FastAPI's pages about it load scripts from the internet.
        openapi_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )

    async def handle(request: Request, work: Callable[[bytes], Response]) -> Response:
        try:
            body = await request.body()
            # A small request takes less time than handing it to a thread. A large one must not hold up /health.
            if len(body) <= _SMALL_BODY_BYTES and not service.is_busy:
                return work(body)
            return await asyncio.to_thread(work, body)
        except ClientDisconnect:
            return Response(status_code=400)
        except sqlite3.Error as error:
            log.add(f"Requests fail, since the journal cannot be written: {error}.")
            return _answer({"detail": "The server cannot save its state. Send the request again later."}, 503)

    @app.exception_handler(BadRequest)
    async def refuse(_: Request, error: BadRequest) -> Response:
        return _answer({"detail": error.detail, "field": error.field, "row": error.row}, error.status)

    @app.post("/score")
    async def score(request: Request) -> Response:
        check_caller(request.headers, token)
        return await handle(request, partial(_score, service, _n_reasons(request)))

    @app.post("/labels")
    async def labels(request: Request) -> Response:
        check_caller(request.headers, token)
        return await handle(request, partial(_label, service))

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "stale" if service.is_stale else "ok", "version": service.version}

    @app.get("/openapi.json")
    async def schema(request: Request) -> dict[str, Any]:
        check_caller(request.headers, token)
        return describe(service.champion, needs_token=token is not None)

    return app
