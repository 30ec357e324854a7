"""Puts the service together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from eigendigits.api import operations, routes
from eigendigits.api.gate import Gate
from eigendigits.api.openapi import describe
from eigendigits.api.problems import MethodError, NoRouteError, refusal
from eigendigits.api.service import Service
from eigendigits.api.settings import ServiceSettings
from eigendigits.api.v2 import routes as v2_routes

_PAGE = Path(__file__).parent / "page"
_OWN_FILES_ONLY = {"content-security-policy": "default-src 'self'; img-src 'self' data: blob:"}


def create_app(settings: ServiceSettings | None = None) -> FastAPI:
    """Return the app, with settings from the environment unless they are given."""
    service = Service(settings or ServiceSettings.read())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.warm()
        following = asyncio.create_task(service.shelf.follow())
        yield
        following.cancel()
        service.metrics.retire()

    app = FastAPI(
        title="EigenDigits",
        routes=[*routes.router.routes, *operations.router.routes, *v2_routes.router.routes],
        lifespan=lifespan,
        redoc_url=None,
        exception_handlers={HTTPException: _no_such_route},
    )
    app.state.service = service
    app.openapi = cache(partial(describe, app, bool(service.keys)))  # type: ignore[method-assign]
    app.add_route("/", _page, include_in_schema=False)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(Gate, service=service)
    if origins := service.settings.cors_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["X-Request-ID", "Retry-After", v2_routes.JSON_LENGTH],
        )
    return app


async def _page(request: Request) -> Response:
    return FileResponse(_PAGE / "index.html", headers=_OWN_FILES_ONLY)


async def _no_such_route(request: Request, error: HTTPException) -> Response:
    if error.status_code != 405:
        return refusal(NoRouteError("there is no such route; /docs lists them"), request.url.path)
    allowed = (error.headers or {}).get("Allow", "GET")
    reply = refusal(MethodError(f"this route takes {allowed}"), request.url.path)
    reply.headers["allow"] = allowed
    return reply
