"""Sends replies, the large ones a piece at a time."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from msgspec.json import encode
from starlette.types import Send

NDJSON = b"application/x-ndjson"

_PIECE_BYTES = 256 * 1024


class Reply:
    """Bytes as they are, anything else as JSON."""

    def __init__(
        self, content: object, media_type: bytes = b"application/json", status: int = 200
    ) -> None:
        self.body = content if isinstance(content, bytes) else encode(content)
        self.status = status
        self.headers = {b"content-type": media_type, b"content-length": b"%d" % len(self.body)}

    async def send(self, send: Send, stall_seconds: float) -> None:
        body, headers = self.body, self.headers.items()
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        if len(body) <= _PIECE_BYTES:
            await send({"type": "http.response.body", "body": body})
            return
        with suppress(TimeoutError):
            await _send_pieces(send, body, stall_seconds)
            await send({"type": "http.response.body"})


class Stream:
    """Lines of JSON, sent as they are made. The next is not begun until the client takes this."""

    def __init__(self, lines: AsyncGenerator[bytes, None]) -> None:
        self._lines = lines
        # nginx would otherwise hold the lines back.
        self.headers = {b"content-type": NDJSON, b"x-accel-buffering": b"no"}

    async def send(self, send: Send, stall_seconds: float) -> None:
        """An error before the first line can still have a status of its own."""
        async with aclosing(self._lines) as lines:
            first = await anext(lines, b"")
            headers = self.headers.items()
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            with suppress(TimeoutError):
                await _send_pieces(send, first, stall_seconds)
                async for more in lines:
                    await _send_pieces(send, more, stall_seconds)
                await send({"type": "http.response.body"})

    async def end_with(self, last: object, send: Send, stall_seconds: float) -> None:
        with suppress(TimeoutError):
            await _send_pieces(send, encode(last) + b"\n", stall_seconds)
            await send({"type": "http.response.body"})


async def _send_pieces(send: Send, body: bytes, stall_seconds: float) -> None:
    """Waiting for the client to take each piece keeps a reply within its reservation.

    If it stalls, the reply is left unfinished, and the server then closes the connection.
    """
    for start in range(0, len(body), _PIECE_BYTES):
        piece = body[start : start + _PIECE_BYTES]
        async with asyncio.timeout(stall_seconds):
            await send({"type": "http.response.body", "body": piece, "more_body": True})
