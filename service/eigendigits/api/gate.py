"""What every request passes through: its id, its key, its reservation, its count and its log."""

import itertools
import re
import secrets
import traceback
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigendigits.api.admission import Ticket
from eigendigits.api.logs import log, printable
from eigendigits.api.problems import UnauthorizedError, refusal
from eigendigits.api.service import Service
from eigendigits.errors import EigenDigitsError

PROBES = frozenset({"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"})

_PUBLIC = PROBES | {"/", "/docs", "/openapi.json"}
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")


class Gate:
    """Plain ASGI: Starlette's `BaseHTTPMiddleware` would cost more than classifying does."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service
        self._prefix, self._serial = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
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
            if service.keys and path not in _PUBLIC and not path.startswith("/page/"):
                self._check_key(fields.get(b"authorization", b""))
            await self.app(scope, receive, stamp)
        except Exception as error:
            if not isinstance(error, EigenDigitsError):
                trace = printable(traceback.format_exc())
                log("failure", "error", request_id=request_id.decode(), traceback=trace)
                error = EigenDigitsError("the service failed; its log has the cause")
            reply = refusal(error, path)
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
