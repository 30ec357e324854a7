"""An HTTP request: its options, and its body, received within limits of size, time and memory."""

import asyncio
from functools import lru_cache
from io import BytesIO
from time import monotonic
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope

from eigendigits.api.http.errors import StalledError
from eigendigits.errors import BadValueError, UnknownFormatError
from eigendigits.options import Options, parse_options
from eigendigits.serving.engine import Engine
from eigendigits.serving.queues import DisconnectedError

IS_COMPLETE = "eigendigits.is_complete"
"""Set in the scope once the whole body has come, so that it needs no timer."""

_MIN_BYTES_PER_SECOND = 16 * 1024  # a trickle must not hold its reservation for ever
_COPIES = 2  # the body, and the pictures parsed from it
_SEPARATORS = {"labels": ",", "candidates": "\n"}  # of the options that may be repeated


class Request:
    def __init__(self, engine: Engine, scope: Scope, receive: Receive) -> None:
        self.engine, self.receive, self._scope = engine, receive, scope
        self.path: str = scope["path"].removeprefix(scope.get("root_path", ""))
        self.path_params: dict[str, str] = {}
        self.query: bytes = scope["query_string"]
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        request_id = self.headers.get(b"x-request-id", b"").decode("latin-1")
        self.context = engine.begin(scope["method"], request_id)

    async def body(self, is_json: bool) -> bytes:
        reservation, limits = self.context.reservation, self.engine.settings
        if self.headers.get(b"content-encoding", b"identity") != b"identity":
            raise UnknownFormatError("compressed bodies are not read; leave out Content-Encoding")
        reserved = int(self.headers.get(b"content-length", 0))
        limits.check_body(reserved, is_json)
        reservation.reserve(_COPIES * reserved)
        body, start, wait = BytesIO(), monotonic(), limits.stall_seconds
        while True:
            if self._scope.get(IS_COMPLETE):
                message = await self.receive()
            else:
                try:
                    async with asyncio.timeout(wait):
                        message = await self.receive()
                except TimeoutError:
                    raise StalledError(f"the upload stalled after {body.tell():,} bytes") from None
            if message["type"] != "http.request":
                raise DisconnectedError("the client left before the body was complete")
            body.write(message.get("body", b""))
            if (received := body.tell()) > reserved:  # chunked
                limits.check_body(received, is_json)
                reservation.reserve(_COPIES * (received - reserved))
                reserved = received
            if not message.get("more_body"):
                self.context.disconnect = self._disconnect
                return body.getvalue()
            wait = limits.stall_seconds + min(
                0, start + received / _MIN_BYTES_PER_SECOND - monotonic()
            )

    async def _disconnect(self) -> None:
        if (await self.receive())["type"] != "http.disconnect":
            await asyncio.Future()  # a server that repeats the body cannot tell


@lru_cache(maxsize=64)
def read_options(kind: type[Options], query: bytes) -> Options:
    given: dict[str, list[str]] = {}
    for name, value in parse_qsl(query.decode(errors="replace"), keep_blank_values=True):
        if name in given and name not in _SEPARATORS:
            raise BadValueError(f"the option {name[:40]} is given twice")
        given.setdefault(name, []).append(value)
    return parse_options(kind, {n: _SEPARATORS.get(n, "").join(each) for n, each in given.items()})
