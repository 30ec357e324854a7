"""Puts the HTTP app together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from eigendigits.api.http.bodies.json_arrays import read_array, read_pixels, split_list
from eigendigits.api.http.middleware import Middleware
from eigendigits.api.http.openapi import describe
from eigendigits.api.http.routes import corrections, forms, images, oip, operations, reading
from eigendigits.api.http.schemas import Schema
from eigendigits.serving.engine import Engine
from eigendigits.serving.settings import ServiceSettings

_ROUTES = [
    route
    for group in (images, reading, forms, corrections, operations, oip)
    for route in group.ROUTES
]
_PAGE = Path(__file__).parent / "static"
_OWN_FILES_ONLY = {"content-security-policy": "default-src 'self'; img-src 'self' data: blob:"}


class App(FastAPI):
    def __init__(self, engine: Engine) -> None:
        super().__init__(
            title="EigenDigits",
            lifespan=_running,
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        self.engine = engine
        self.companions: list[AbstractAsyncContextManager[None]] = []
        """Other transports, which run for as long as the app does."""
        self.add_route("/", lambda _: FileResponse(_PAGE / "index.html", headers=_OWN_FILES_ONLY))
        self.mount(
            "/page",
            StaticFiles(directory=_PAGE, packages=[("eigendigits.sheets.review", "static")]),
        )
        self.add_route("/docs", _docs)
        self.mount("/docs", StaticFiles(packages=[("fastapi_offline", "static")]))

    def openapi(self) -> Schema:
        off = [] if self.engine.corrections else corrections.ROUTES
        routes = [route for route in _ROUTES if route.is_listed and route not in off]
        self.openapi_schema = self.openapi_schema or describe(routes, bool(self.engine.keys))
        return self.openapi_schema

    def build_middleware_stack(self) -> ASGIApp:
        app = Middleware(self.engine, _ROUTES, self.router)
        if not (origins := self.engine.settings.cors_origins.replace(",", " ").split()):
            return app
        return CORSMiddleware(
            app,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["GET", "HEAD", "POST"],
            allow_headers=["*"],
            expose_headers=[
                "X-Request-ID",
                "Retry-After",
                "X-Page-Count",
                oip.JSON_LENGTH.decode(),
            ],
        )


def create_app(settings: ServiceSettings | None = None) -> App:
    """Return the app, ready to answer. Settings not given come from the environment."""
    engine = Engine(settings or ServiceSettings.read())
    read_array(split_list(memoryview(b"[[0]]"), 1)[0])  # compiles the JSON kernels
    read_pixels(memoryview(b"[0]"), (1, 1))
    return App(engine)


@asynccontextmanager
async def _running(app: App) -> AsyncIterator[None]:
    following = asyncio.create_task(app.engine.models.follow())
    async with AsyncExitStack() as running:
        for companion in app.companions:
            await running.enter_async_context(companion)
        yield
    following.cancel()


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
