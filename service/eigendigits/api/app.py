"""Puts the service together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from eigendigits.api import operations, routes
from eigendigits.api.gate import Gate
from eigendigits.api.openapi import Schema, describe
from eigendigits.api.service import Service
from eigendigits.api.settings import ServiceSettings
from eigendigits.api.v2 import routes as v2_routes

_PAGE = Path(__file__).parent / "page"
_OWN_FILES_ONLY = {"content-security-policy": "default-src 'self'; img-src 'self' data: blob:"}


class App(FastAPI):
    def __init__(self, service: Service) -> None:
        super().__init__(
            title="EigenDigits",
            routes=[*routes.router.routes, *operations.router.routes, *v2_routes.router.routes],
            lifespan=_running,
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        self.service = service
        self.add_route("/", _page)
        self.mount("/page", StaticFiles(directory=_PAGE))
        self.add_route("/docs", _docs)
        self.mount("/docs", StaticFiles(packages=[("fastapi_offline", "static")]))

    def openapi(self) -> Schema:
        self.openapi_schema = self.openapi_schema or describe(self, bool(self.service.keys))
        return self.openapi_schema

    def build_middleware_stack(self) -> ASGIApp:
        gate = Gate(self.router, self.service)
        if not (origins := self.service.settings.cors_origins.replace(",", " ").split()):
            return gate
        return CORSMiddleware(
            gate,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["X-Request-ID", "Retry-After", v2_routes.JSON_LENGTH],
        )


def create_app(settings: ServiceSettings | None = None) -> App:
    """Return the app, warm, with settings from the environment unless they are given."""
    service = Service(settings or ServiceSettings.read())
    service.warm()
    return App(service)


@asynccontextmanager
async def _running(app: App) -> AsyncIterator[None]:
    following = asyncio.create_task(app.service.shelf.follow())
    yield
    following.cancel()
    app.service.metrics.retire()


async def _page(request: Request) -> Response:
    return FileResponse(_PAGE / "index.html", headers=_OWN_FILES_ONLY)


async def _docs(request: Request) -> Response:
    """Swagger UI, from this host alone: it works offline, and no other's script sees a key."""
    return get_swagger_ui_html(
        title="EigenDigits",
        openapi_url="openapi.json",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="data:,",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
