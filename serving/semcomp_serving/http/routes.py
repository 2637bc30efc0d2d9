"""The HTTP interface."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Request, Response
from fastapi import Path as InPath
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from semcomp import __version__
from semcomp.inference import monitoring
from semcomp_serving.errors import ApiError, internal_error, unavailable
from semcomp_serving.http import answers, rerank, schemas, search
from semcomp_serving.http.handler import Handler
from semcomp_serving.http.json_text import dumps
from semcomp_serving.http.sites import foreign_site

_WORK: dict[str, tuple[type[schemas.Asking], Callable, Any]] = {
    "/v1/embeddings": (schemas.EmbeddingsRequest, answers.embeddings, schemas.Embeddings),
    "/v1/predict": (schemas.PredictRequest, answers.predict, schemas.Predictions),
    "/v1/similarity": (schemas.SimilarityRequest, answers.similarity, schemas.Similarities),
    "/v1/phrases": (schemas.PhrasesRequest, answers.phrases, schemas.Phrases),
    "/v1/search": (search.SearchRequest, search.search, search.Hits),
    # Cohere's older client and Jina's post to the first, and Cohere's newer client to the second.
    "/v1/rerank": (rerank.DocumentsRequest, rerank.rerank_documents, rerank.Results),
    "/v2/rerank": (rerank.DocumentsRequest, rerank.rerank_documents, rerank.Results),
    "/embed": (schemas.TeiRequest, answers.embed, list[list[float]]),
    "/rerank": (schemas.RerankRequest, answers.rerank, list[schemas.Rank]),
    # Hugging Face's clients post to the address that they are given.
    "/": (schemas.TeiRequest, answers.embed, list[list[float]]),
}
_ERRORS: dict[int | str, dict[str, Any]] = {status: {"model": schemas.Error} for status in ("4XX", "5XX")}
_KEYED: dict[str, Any] = {"security": [{"key": []}, {}]}
_PAGE = Path(__file__).parents[1] / "page"
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def make_app(handler: Handler, scrape: Callable[[], Awaitable[bytes]]) -> ASGIApp:
    """Requests for a model's work skip FastAPI, whose routing takes longer than a short text does to encode."""
    api = _make_api(handler, scrape)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if handler.allowed_hosts is not None and (refusal := foreign_site(scope, handler.allowed_hosts)):
            handler.metrics.errors.labels("", refusal.code).inc()
            await refusal.response()(scope, receive, send)
        elif scope.get("method") == "POST" and (work := _WORK.get(scope["path"])):
            await handler.handle(scope, receive, send, work[0], work[1])
        else:
            await api(scope, receive, send)

    return app


def _as_json(value: object) -> Response:
    return Response(dumps(value), media_type="application/json")


def _make_api(handler: Handler, scrape: Callable[[], Awaitable[bytes]]) -> FastAPI:
    api = FastAPIOffline(
        title="semcomp",
        version=__version__,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={ApiError: _refusal, HTTPException: _refusal, Exception: _refusal},
    )
    for path, (kind, answer, result) in _WORK.items():
        shown = bool(handler.indexes) if kind is search.SearchRequest else path != "/"
        _document(api, path, kind, answer, result, shown)
    _add_models(api, handler)
    for file in (file for file in _PAGE.rglob("*") if file.suffix in _MEDIA_TYPES):
        path = "/" + file.relative_to(_PAGE).as_posix().removesuffix("index.html")
        page = Response(file.read_bytes(), 200, _PAGE_HEADERS, _MEDIA_TYPES[file.suffix])
        api.add_route(path, page, ["GET"], include_in_schema=False)  # type: ignore[arg-type]

    @api.get("/health", responses=_ERRORS)
    async def health() -> dict[str, str]:
        """200 only if every model has just answered. It never waits in a queue."""
        if handler.draining:
            raise unavailable("The server is shutting down")
        if silent := list((await handler.up()).values()).count(False):
            raise unavailable(f"Of the models, {silent} did not answer")
        return {"status": "ok"}

    @api.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """For Prometheus. Any node gives the whole service's."""
        return Response(await scrape(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    api.openapi()["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return api


def _document(api: FastAPI, path: str, kind: type[schemas.Asking], answer: Callable, result: Any, shown: bool) -> None:
    """FastAPI documents the route, and refuses its other methods."""

    async def endpoint() -> None:
        raise AssertionError("make_app gives these requests to the handler.")

    body = {"required": True, "content": {"application/json": kind.documented()}}
    api.post(
        path,
        name=answer.__name__,
        description=answer.__doc__,
        response_model=result,
        responses=_ERRORS,
        openapi_extra={"requestBody": body, **_KEYED},
        include_in_schema=shown,
    )(endpoint)


def _add_models(api: FastAPI, handler: Handler) -> None:
    created = int(time.time())
    first = InPath(openapi_examples={"first": {"value": handler.served(None)}})

    def entry(name: str, facts: dict[str, Any] | None) -> dict[str, Any]:
        fields = {"id": name, "object": "model", "created": created, "owned_by": "semcomp", "ready": facts is not None}
        return fields | {key: fact for key, fact in (facts or {}).items() if key != monitoring.KEY}

    @api.get("/v1/models", response_model=schemas.Models, responses=_ERRORS, openapi_extra=_KEYED)
    async def models(request: Request) -> Response:
        """The models and indexes that are served, and what each can do."""
        handler.admit(request.scope)
        return _as_json({"object": "list", "data": [entry(*pair) for pair in (await handler.facts()).items()]})

    @api.get("/v1/models/{name:path}", response_model=schemas.ServedModel, responses=_ERRORS, openapi_extra=_KEYED)
    async def model(request: Request, name: Annotated[str, first]) -> Response:
        """One served model or index, by its name."""
        handler.admit(request.scope)
        return _as_json(entry(name, await handler.queues[handler.served(name)].facts()))

    @api.get("/info", response_model=schemas.Info, responses=_ERRORS, openapi_extra=_KEYED)
    async def info(request: Request, model: str | None = None) -> Response:
        """A model's limits, as text-embeddings-inference gives them. By default those of the first."""
        handler.admit(request.scope)
        queue = handler.queues[handler.served(model)]
        if (facts := await queue.facts()) is None:
            raise unavailable("The model did not answer")
        return _as_json(answers.info(queue.config, handler.limits, facts))


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = {404: "route_not_found", 405: "method_not_allowed"}.get(error.status_code, "invalid_request")
        response = ApiError(error.status_code, code, f"{error.detail}; /docs lists the routes.").response()
        response.headers.update(error.headers or {})
        return response
    if not isinstance(error, ApiError):
        error = internal_error()
    return error.response()
