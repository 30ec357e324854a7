"""What every request passes through: its id, its key, its reservation, its count and its log."""

import itertools
import re
import secrets
import traceback
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Router
from starlette.types import Message, Receive, Scope, Send

from eigendigits.api.admission import Ticket
from eigendigits.api.logs import log, printable
from eigendigits.api.problems import MethodError, NoRouteError, UnauthorizedError, refusal
from eigendigits.api.routing import DirectRoute
from eigendigits.api.service import Service
from eigendigits.errors import EigenDigitsError

PROBES = frozenset({"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"})

_PUBLIC = PROBES | {"/", "/docs", "/openapi.json"}
_PUBLIC_FOLDERS = ("/page/", "/docs/")
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")


class Gate:
    """It stands in for FastAPI's middleware, which would cost more than classifying does."""

    def __init__(self, router: Router, service: Service) -> None:
        self.router, self.service = router, service
        self._fixed = {
            (method, route.path): route
            for route in router.routes
            if isinstance(route, DirectRoute) and not route.param_convertors
            for method in (("GET", "HEAD") if route.methods == {"GET"} else ("POST",))
        }
        self._prefix, self._serial = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.router(scope, receive, send)
        service, start, status = self.service, perf_counter(), 0
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        fields = scope["fields"] = dict(scope["headers"])
        ticket = scope["ticket"] = Ticket(service.budget)
        request_id = fields.get(b"x-request-id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = b"%b-%x" % (self._prefix, next(self._serial))

        async def stamp(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            if service.keys and path not in _PUBLIC and not path.startswith(_PUBLIC_FOLDERS):
                self._check_key(fields.get(b"authorization", b""))
            if route := self._fixed.get((scope["method"], path)):
                scope["route"] = route
                await (await route.endpoint(Request(scope, receive)))(scope, receive, stamp)
            else:
                await self.router(scope, receive, stamp)
        except Exception as error:
            reply = refusal(_explained(error, request_id), path)
            # The error and its frames refer to each other, and would keep the body in memory.
            traceback.clear_frames(error.__traceback__)
            if not status:
                await reply(scope, receive, stamp)
        finally:
            ticket.release()
            self._record(scope, request_id, status, perf_counter() - start)

    def _check_key(self, authorization: bytes) -> None:
        if not self.service.keys.admit(authorization):
            raise UnauthorizedError("send a valid API key as `Authorization: Bearer KEY`")

    def _record(self, scope: Scope, request_id: bytes, status: int, seconds: float) -> None:
        # The route's pattern, never the path: that is the caller's text, of unbounded variety.
        route = getattr(scope.get("route"), "path", "other")
        self.service.metrics.count_request(route, status, seconds)
        if self.service.settings.access_log and route not in PROBES:
            log(
                "request",
                request_id=request_id.decode(),
                method=scope["method"],
                route=route,
                status=status,
                ms=round(seconds * 1000, 3),
                model=str(scope["model"]) if "model" in scope else None,
            )


def _explained(error: Exception, request_id: bytes) -> EigenDigitsError:
    if isinstance(error, EigenDigitsError):
        return error
    if isinstance(error, HTTPException):
        if error.status_code == 405:
            return MethodError((error.headers or {}).get("Allow", "GET"))
        return NoRouteError("there is no such route; /docs lists them")
    trace = printable(traceback.format_exc())
    log("failure", "error", request_id=request_id.decode(), traceback=trace)
    return EigenDigitsError("the service failed; its log has the cause")
