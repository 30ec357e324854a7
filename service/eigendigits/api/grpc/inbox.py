"""Receives gRPC messages within the memory budget.

gRPC tells a message's size only once all of it has come, so any that is being read may be as large
as the limit. Until it is read, flow control holds it back at its sender. Calls therefore take turns
to read, and a message that outlasts its turn must reserve room for the largest.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from eigendigits.api.http.errors import StalledError
from eigendigits.errors import UnparsableError
from eigendigits.serving.admission import OverloadedError, Reservation
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.trimming import Trimmer

MAX_CALLS = 1000
"""Each open call may hold a flow control window, 64 KiB, that was not asked for."""

_COPIES = 2  # that are made of a message as it is handed over, and again as it is parsed


def server_options(limits: ServiceSettings) -> list[tuple[str, int]]:
    return [
        ("grpc.max_receive_message_length", min(limits.max_body_bytes, 2**31 - 1)),
        # Probing for bandwidth widens every call's window to many megabytes, read or not.
        ("grpc.http2.bdp_probe", 0),
    ]


class Inbox:
    def __init__(self, limits: ServiceSettings, turns: int, turn_seconds: float) -> None:
        self._limits, self._open_calls = limits, 0
        self._turns, self._turn_seconds = asyncio.Semaphore(turns), turn_seconds
        self._trimmer = Trimmer()

    @contextmanager
    def admit(self) -> Iterator[None]:
        """Count a call for as long as it is open."""
        if self._open_calls >= MAX_CALLS:
            raise OverloadedError("the worker has too many open calls; try again shortly")
        self._open_calls += 1
        try:
            yield
        finally:
            self._open_calls -= 1

    async def receive(self, call: Any, reservation: Reservation | None = None) -> bytes:
        """Return a call's message, and reserve its size. With no reservation, it has one turn."""
        longest, patience = self._limits.max_body_bytes, self._limits.stall_seconds
        try:
            async with asyncio.timeout(patience):
                await self._turns.acquire()
        except TimeoutError:
            raise OverloadedError("other messages are still arriving; try again shortly") from None
        reading, is_slow = asyncio.ensure_future(call.read()), False
        try:
            try:
                await asyncio.wait([reading], timeout=self._turn_seconds)
            finally:
                self._turns.release()
            is_slow = not reading.done()
            if reservation and is_slow:
                reservation.reserve(longest, _COPIES * longest)
                await asyncio.wait([reading], timeout=patience)
            if not reading.done():
                raise StalledError("the message did not arrive in time; send smaller batches")
        finally:
            reading.cancel()
            if is_slow:
                self._trimmer.trim_soon()
        message: bytes = reading.result()
        if message is grpc.aio.EOF:
            raise UnparsableError("the call has no message, or one past the limit of a body")
        if reservation:
            reservation.release()
            reservation.reserve(_COPIES * len(message))
        return message
