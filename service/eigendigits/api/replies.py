"""Sends replies, the large ones a piece at a time."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

_PIECE = 256 * 1024

encode = msgspec.json.Encoder().encode


class Reply(Response):
    """Waits for the client to take each piece, so that its memory stays within the budget."""

    @classmethod
    def json(
        cls,
        content: object,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        media_type: str = "application/json",
    ) -> Self:
        return cls(encode(content), status, headers, media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = self.body
        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **start})
        if len(body) <= _PIECE:
            await send({"type": "http.response.body", "body": body})
            return
        # The server closes a connection whose reply is left unfinished.
        with suppress(TimeoutError):
            for at in range(0, len(body), _PIECE):
                piece = {"body": body[at : at + _PIECE], "more_body": at + _PIECE < len(body)}
                async with asyncio.timeout(scope["app"].state.service.settings.stall_seconds):
                    await send({"type": "http.response.body", **piece})
