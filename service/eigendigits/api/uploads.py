"""Receives a request's body, within the limits of size, time and memory."""

import asyncio
from time import monotonic

from starlette.requests import Request

from eigendigits.api.admission import Ticket
from eigendigits.api.problems import StalledError
from eigendigits.errors import LimitError, UnknownFormatError, UnparsableError

_SLOWEST = 16 * 1024  # bytes a second; a trickle must not hold its reservation for ever


async def receive_body(request: Request, limit: int, patience: float, ticket: Ticket) -> bytes:
    headers = request.scope["fields"]
    if headers.get(b"content-encoding", b"identity") != b"identity":
        raise UnknownFormatError("compressed bodies are not read; send it without Content-Encoding")
    pieces: list[bytes] = []
    received, reserved, start = 0, 0, monotonic()
    expected = int(headers.get(b"content-length", 0))
    while True:
        check_length(expected, limit)
        ticket.reserve(2 * (expected - reserved))  # the pieces, and their join
        reserved = expected
        credit = min(0, start + received / _SLOWEST - monotonic())
        try:
            async with asyncio.timeout(patience + credit):
                message = await request.receive()
        except TimeoutError:
            raise StalledError(f"the upload stalled after {received} bytes") from None
        if message["type"] != "http.request":
            raise UnparsableError("the client left before the body was complete")
        pieces.append(message.get("body", b""))
        received += len(pieces[-1])
        expected = max(expected, received)
        if not message.get("more_body"):
            check_length(received, limit)
            return b"".join(pieces)


def check_length(length: int, limit: int) -> None:
    if length > limit:
        raise LimitError(
            f"the body is past the limit of {limit:,} bytes for its type; send smaller batches"
        )
