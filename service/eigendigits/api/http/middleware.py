"""What every request passes through: its id, its key, its route, its errors and its log line."""

import asyncio
import re
import traceback
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.exceptions import HTTPException
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigendigits.api.http.errors import (
    CLIENT_LEFT,
    Failure,
    MethodError,
    NoRouteError,
    ShutdownError,
    error_reply,
    problem,
)
from eigendigits.api.http.replies import Reply, Stream
from eigendigits.api.http.request import Request
from eigendigits.api.http.routing import Route
from eigendigits.errors import EigenDigitsError
from eigendigits.serving.engine import Engine
from eigendigits.serving.queues import DisconnectedError

_PAGES = re.compile(r"/(\Z|docs\Z|openapi\.json\Z|page/|docs/)")
_DRAIN_IS_OVER = "graceful shutdown exceeded"  # what uvicorn cancels the last requests with


class Middleware:
    """Answers the API's routes itself, and leaves the pages and their files to FastAPI."""

    def __init__(self, engine: Engine, routes: list[Route], pages: ASGIApp) -> None:
        self._engine, self._pages = engine, pages
        self._routes = [(compile_path(route.path)[0], route) for route in routes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._pages(scope, receive, send)
        engine, request, status = self._engine, Request(self._engine, scope, receive), 0
        context, path, reply = request.context, request.path, None

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", context.id.encode())]
            await send(message)

        try:
            route = self._find_route(request)
            context.is_probe = route is not None and route.is_probe
            if engine.keys and not (context.is_probe or _PAGES.match(path)):
                engine.keys.check(request.headers.get(b"authorization", b""))
            if not route:
                return await self._send_page(request, scope, send_with_id)
            context.route = route.path
            if route.method != ("GET" if context.method == "HEAD" else context.method):
                raise MethodError("GET, HEAD" if route.method == "GET" else route.method)
            reply = await route.endpoint(request)
            await reply.send(send_with_id, engine.settings.stall_seconds)
        except DisconnectedError as error:
            traceback.clear_frames(error.__traceback__)
            status = CLIENT_LEFT
        except (Exception, asyncio.CancelledError) as error:
            if not (isinstance(error, Exception) or _DRAIN_IS_OVER in str(error)):
                raise
            refusal = self._refusal(request, error, reply if status else None)
            # The error and its frames refer to each other, and would keep the body in memory.
            traceback.clear_frames(error.__traceback__)
            if not status or isinstance(reply, Stream):
                await refusal(send_with_id, engine.settings.stall_seconds)
        finally:
            engine.finish(context, status)

    def _refusal(
        self, request: Request, error: BaseException, begun: Reply | Stream | None
    ) -> Callable[[Send, float], Awaitable[None]]:
        """Return what sends an error: as the reply, or as the last line of one that has begun."""
        told: EigenDigitsError = ShutdownError("the service is stopping; send it again")
        if isinstance(error, Exception):
            told = self._engine.explain(request.context, error)
        if isinstance(begun, Stream):
            return partial(begun.end_with, Failure("error", problem(told)))
        return error_reply(told, request.path).send

    def _find_route(self, request: Request) -> Route | None:
        for pattern, route in self._routes:
            if match := pattern.match(request.path):
                request.path_params = match.groupdict()
                return route
        return None

    async def _send_page(self, request: Request, scope: Scope, send: Send) -> None:
        try:
            await self._pages(scope, request.receive, send)
        except HTTPException as error:
            if error.status_code == 405:
                raise MethodError("GET, HEAD") from None
            raise NoRouteError("there is no such route; /docs lists them") from None
        finally:
            request.context.route = getattr(scope.get("route"), "path", "other")
