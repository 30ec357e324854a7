"""Sends replies, the large ones a piece at a time."""

import asyncio
from contextlib import suppress

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

_PIECE = 256 * 1024

encode = msgspec.json.Encoder().encode


class Reply(Response):
    """Bytes as they are, anything else as JSON."""

    def __init__(
        self, content: object, media_type: bytes = b"application/json", status: int = 200
    ) -> None:
        self.body = content if isinstance(content, bytes) else encode(content)
        self.status_code = status
        length = b"%d" % len(self.body)
        self.raw_headers = [(b"content-type", media_type), (b"content-length", length)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, status = self.body, self.status_code
        await send({"type": "http.response.start", "status": status, "headers": self.raw_headers})
        if len(body) <= _PIECE:
            await send({"type": "http.response.body", "body": body})
            return
        # Waiting for the client to take each piece keeps the reply within its reservation.
        # The server closes a connection whose reply is left unfinished.
        with suppress(TimeoutError):
            for at in range(0, len(body), _PIECE):
                piece = {"body": body[at : at + _PIECE], "more_body": at + _PIECE < len(body)}
                async with asyncio.timeout(scope["app"].service.settings.stall_seconds):
                    await send({"type": "http.response.body", **piece})
