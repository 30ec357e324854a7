"""Sends replies, the large ones a piece at a time."""

import asyncio
from contextlib import suppress

from msgspec.json import encode
from starlette.types import Send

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
        # Waiting for the client to take each piece keeps the reply within its reservation.
        # The server closes a connection whose reply is left unfinished.
        with suppress(TimeoutError):
            for start in range(0, len(body), _PIECE_BYTES):
                stop = start + _PIECE_BYTES
                piece = {"body": body[start:stop], "more_body": stop < len(body)}
                async with asyncio.timeout(stall_seconds):
                    await send({"type": "http.response.body", **piece})
