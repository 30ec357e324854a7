"""A worker's gRPC server, on the event loop and the engine of its HTTP server."""

import asyncio
import signal
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode

from eigendigits.api.grpc.health import HEALTH, HealthService
from eigendigits.api.grpc.inbox import Inbox, server_options
from eigendigits.api.grpc.messages import SERVICE, parse
from eigendigits.api.grpc.methods import METHODS, PROBES, Call
from eigendigits.api.http.errors import CLIENT_LEFT, problem
from eigendigits.errors import EigenDigitsError, LimitError
from eigendigits.serving.engine import Engine

_CODES = {
    400: StatusCode.INVALID_ARGUMENT,
    401: StatusCode.UNAUTHENTICATED,
    404: StatusCode.NOT_FOUND,
    408: StatusCode.DEADLINE_EXCEEDED,
    413: StatusCode.RESOURCE_EXHAUSTED,
    415: StatusCode.INVALID_ARGUMENT,
    422: StatusCode.INVALID_ARGUMENT,
    503: StatusCode.UNAVAILABLE,
}
_LINGER_SECONDS = 0.25
_LONGEST_HEALTH_REQUEST = 1024  # bytes; it holds only a service's name
_LONGEST_DETAIL = 600  # characters; a client drops a reply with over 8 KiB of metadata


@asynccontextmanager
async def serving_grpc(engine: Engine, address: str) -> AsyncIterator[None]:
    """Every worker listens on the same port, and the system shares out the connections."""
    limits, stopping = engine.settings, asyncio.Event()
    server = grpc.aio.server(options=server_options(limits))
    # Health checks need no key, so they must never hold up the calls of those who have one.
    calls, checks = Inbox(limits, turns=4, turn_seconds=0.25), Inbox(limits, 1, turn_seconds=1)

    async def handle(name: str, _: object, call: Any) -> None:
        if (reply := await _answer(engine, calls, name, call)) is not None:
            await call.write(reply)
        if stopping.is_set():
            # gRPC closes the socket with the last call's status. A client that is still
            # acknowledging the reply would get a reset, and lose it.
            await asyncio.sleep(_LINGER_SECONDS)

    check = partial(_check, HealthService(engine, stopping), checks)
    _add(server, SERVICE, {name: partial(handle, name) for name in METHODS})
    _add(
        server, HEALTH.full_name, {method.name: partial(check, method) for method in HEALTH.methods}
    )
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


def _add(server: Any, service: str, methods: Mapping[str, Callable[..., Awaitable[None]]]) -> None:
    """Add them as streams, which lets a call wait or be refused before its message is read."""
    handlers = {name: grpc.stream_stream_rpc_method_handler(each) for name, each in methods.items()}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])


def _set_on_exit_signals(event: asyncio.Event) -> None:
    """Uvicorn tells the app only after its own drain, and the two must run at the same time."""
    loop = asyncio.get_running_loop()

    def handle(uvicorns_handler: Any, *details: Any) -> None:
        loop.call_soon_threadsafe(event.set)
        uvicorns_handler(*details)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, partial(handle, signal.getsignal(number)))


async def _answer(engine: Engine, inbox: Inbox, name: str, call: Any) -> bytes | None:
    """What every call passes through. It is counted and logged under its status in HTTP."""
    method, metadata = METHODS[name], dict(call.invocation_metadata())
    context, status = engine.begin("gRPC", metadata.get("x-request-id", "")), CLIENT_LEFT
    context.route, context.is_probe = f"/{SERVICE}/{name}", method in PROBES
    call.set_trailing_metadata([("x-request-id", context.id)])
    try:
        if engine.keys and not context.is_probe:
            engine.keys.check(metadata.get("authorization", "").encode(errors="replace"))
        if context.is_probe:  # its message has no fields
            reply = await method(Call(engine, context, b""))
        else:
            with inbox.admit():
                reply = await method(
                    Call(engine, context, await inbox.receive(call, context.reservation))
                )
        status = 200
        return reply
    except Exception as error:
        status = _refuse(call, engine.explain(context, error))
        traceback.clear_frames(error.__traceback__)  # they would keep the message in memory
        return None
    finally:
        engine.finish(context, status)


async def _check(health: HealthService, inbox: Inbox, method: Any, _: object, call: Any) -> None:
    """Answer a call of the health service."""
    try:
        with inbox.admit():
            if len(message := await inbox.receive(call)) > _LONGEST_HEALTH_REQUEST:
                raise LimitError(f"the message has more than {_LONGEST_HEALTH_REQUEST} bytes")
            request = parse(GetMessageClass(method.input_type), message)
            answer = getattr(health, method.name)(request, call)
            if method.server_streaming:
                async for reply in answer:
                    await call.write(reply.SerializeToString())
            else:
                await call.write((await answer).SerializeToString())
    except EigenDigitsError as error:
        _refuse(call, error)


def _refuse(call: Any, error: EigenDigitsError) -> int:
    """Give a call the code of an error, and return its status in HTTP."""
    fault = problem(error)
    call.set_code(_CODES.get(fault.status, StatusCode.INTERNAL))
    call.set_details(fault.detail[:_LONGEST_DETAIL])
    return fault.status
