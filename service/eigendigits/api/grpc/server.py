"""A worker's gRPC server, on the event loop and the engine of its HTTP server."""

import asyncio
import signal
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server

from eigendigits.api.grpc.messages import SERVICE
from eigendigits.api.grpc.methods import METHODS, PROBES, Call, is_ready
from eigendigits.api.http.errors import CLIENT_LEFT, problem
from eigendigits.errors import UnparsableError
from eigendigits.serving.engine import Engine
from eigendigits.serving.model_cache import POLL_SECONDS

_CODES = {
    400: StatusCode.INVALID_ARGUMENT,
    401: StatusCode.UNAUTHENTICATED,
    404: StatusCode.NOT_FOUND,
    413: StatusCode.RESOURCE_EXHAUSTED,
    415: StatusCode.INVALID_ARGUMENT,
    422: StatusCode.INVALID_ARGUMENT,
    503: StatusCode.UNAVAILABLE,
}
_LINGER_SECONDS = 0.25
_LONGEST_DETAIL = 600  # characters; a client drops a reply with over 8 KiB of metadata


@asynccontextmanager
async def serving_grpc(engine: Engine, address: str) -> AsyncIterator[None]:
    """Every worker listens on the same port, and the system shares out the connections."""
    longest, stopping = min(engine.settings.max_body_bytes, 2**31 - 1), asyncio.Event()
    server = grpc.aio.server(options=[("grpc.max_receive_message_length", longest)])

    async def handle(name: str, _: object, call: Any) -> None:
        if (reply := await _answer(engine, name, call)) is not None:
            await call.write(reply)
        if stopping.is_set():
            # gRPC closes the socket with the last call's status. A client that is still
            # acknowledging the reply would get a reset, and lose it.
            await asyncio.sleep(_LINGER_SECONDS)

    # As a stream, a call can be refused for its key before its message is taken in.
    handlers = {
        name: grpc.stream_stream_rpc_method_handler(partial(handle, name)) for name in METHODS
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
    add_HealthServicer_to_server(_Health(engine, stopping), server)
    server.add_insecure_port(address)
    await server.start()

    async def drain() -> None:
        await stopping.wait()
        await server.stop(engine.settings.drain_seconds)

    draining = asyncio.create_task(drain())
    _set_on_exit_signals(stopping)
    yield
    stopping.set()
    await draining


def _set_on_exit_signals(event: asyncio.Event) -> None:
    """Uvicorn tells the app only after its own drain, and the two must run at the same time."""
    loop = asyncio.get_running_loop()

    def handle(uvicorns_handler: Any, *details: Any) -> None:
        loop.call_soon_threadsafe(event.set)
        uvicorns_handler(*details)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, partial(handle, signal.getsignal(number)))


async def _answer(engine: Engine, name: str, call: Any) -> bytes | None:
    """What every call passes through. It is counted and logged under its status in HTTP."""
    method, metadata = METHODS[name], dict(call.invocation_metadata())
    context, status = engine.begin("gRPC", metadata.get("x-request-id", "")), CLIENT_LEFT
    context.route, context.is_probe = f"/{SERVICE}/{name}", method in PROBES
    call.set_trailing_metadata([("x-request-id", context.id)])
    try:
        if engine.keys and not context.is_probe:
            engine.keys.check(metadata.get("authorization", "").encode(errors="replace"))
        if (received := Call(engine, context, await call.read())).message is grpc.aio.EOF:
            raise UnparsableError("the call has no message, or one past the limit of a body")
        reply, status = await method(received), 200
        return reply
    except Exception as error:
        fault = problem(engine.explain(context, error))
        traceback.clear_frames(error.__traceback__)  # they would keep the message in memory
        status = fault.status
        call.set_code(_CODES.get(status, StatusCode.INTERNAL))
        call.set_details(fault.detail[:_LONGEST_DETAIL])
        return None
    finally:
        engine.finish(context, status)


class _Health:
    """grpc.health.v1. The library's own servicer would keep a watch open throughout a drain."""

    def __init__(self, engine: Engine, draining: asyncio.Event) -> None:
        self._engine, self._draining = engine, draining

    async def Check(self, request: Any, call: Any) -> Any:  # noqa: N802
        if (status := await self._status(request.service)) == "SERVICE_UNKNOWN":
            await call.abort(StatusCode.NOT_FOUND, f'the services are "" and {SERVICE}')
        return HealthCheckResponse(status=status)

    async def Watch(self, request: Any, call: Any) -> AsyncIterator[Any]:  # noqa: N802
        last = None
        while True:
            is_last = self._draining.is_set()
            if last != (last := await self._status(request.service)):
                yield HealthCheckResponse(status=last)
            if is_last:
                return
            await asyncio.sleep(POLL_SECONDS)

    async def _status(self, service: str) -> str:
        if service not in ("", SERVICE):
            return "SERVICE_UNKNOWN"
        is_serving = not self._draining.is_set() and await is_ready(self._engine)
        return "SERVING" if is_serving else "NOT_SERVING"
