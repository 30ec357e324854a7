"""Receives a request's body, within the limits of size, time and memory."""

import asyncio
from io import BytesIO
from time import monotonic

from starlette.requests import Request

from eigendigits.api.problems import StalledError
from eigendigits.errors import LimitError, UnknownFormatError, UnparsableError

_SLOWEST = 16 * 1024  # bytes a second; a trickle must not hold its reservation for ever
_COPIES = 2  # the body, and the pictures parsed from it
_STALLED = "stalled"


async def receive_body(request: Request, limit: int, patience: float) -> bytes:
    fields, ticket = request.scope["fields"], request.scope["ticket"]
    if fields.get(b"content-encoding", b"identity") != b"identity":
        raise UnknownFormatError("compressed bodies are not read; send it without Content-Encoding")
    reserved = int(fields.get(b"content-length", 0))
    check_length(reserved, limit)
    ticket.reserve(_COPIES * reserved)
    body, start, wait = BytesIO(), monotonic(), patience
    task = asyncio.current_task()
    assert task
    while True:
        # `asyncio.timeout` does the same, at a tenth of a small request's whole time.
        timer = task.get_loop().call_later(wait, task.cancel, _STALLED)
        try:
            message = await request.receive()
        except asyncio.CancelledError as error:
            if error.args != (_STALLED,) or task.uncancel():
                raise
            raise StalledError(f"the upload stalled after {body.tell():,} bytes") from None
        finally:
            timer.cancel()
        if message["type"] != "http.request":
            raise UnparsableError("the client left before the body was complete")
        body.write(message.get("body", b""))
        if (received := body.tell()) > reserved:  # chunked
            check_length(received, limit)
            ticket.reserve(_COPIES * (received - reserved))
            reserved = received
        if not message.get("more_body"):
            return body.getvalue()
        wait = patience + min(0, start + received / _SLOWEST - monotonic())


def check_length(length: int, limit: int) -> None:
    if length > limit:
        raise LimitError(
            f"the body is past the limit of {limit:,} bytes for its type; send smaller batches"
        )
