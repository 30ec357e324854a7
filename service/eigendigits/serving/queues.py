"""Where work runs, so that a small request never waits behind a large one."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from time import perf_counter
from typing import Generic, TypeAlias, TypeVar

from prometheus_client import Gauge

from eigendigits.errors import EigenDigitsError
from eigendigits.serving.admission import OverloadedError

T = TypeVar("T")
Disconnect: TypeAlias = Callable[[], Awaitable[None]]
"""Returns when the client has left."""

INLINE_SECONDS = 1e-3
FAST_SECONDS = 0.03


class DisconnectedError(EigenDigitsError):
    """The client has left, so there is nobody to answer."""


class Work(Generic[T]):
    """Work that can be stopped or moved between its steps. This kind has only one."""

    def __init__(self, finish: Callable[[], T]) -> None:
        self.finish = finish

    def step(self, is_slow: bool) -> bool:
        """Do some of the work, and say whether more steps must come before `finish`."""
        return False


class Queues:
    """The event loop itself, a thread for fast work, and one of low priority for slow work."""

    def __init__(self, max_queue: int, depth: Gauge) -> None:
        self._fast = ThreadPoolExecutor(1, "fast")
        self._slow = ThreadPoolExecutor(1, "slow", initializer=_lower_priority)
        self._waiting = {self._fast: 0, self._slow: 0}
        self._max_queue, self._depth = max_queue, depth

    async def run(self, seconds: float, work: Work[T], disconnect: Disconnect | None = None) -> T:
        """Do work that should take about so long. Slow work queues anew after each step."""
        if seconds < INLINE_SECONDS:
            while work.step(is_slow=False):
                pass
            return work.finish()
        queue = self._fast if seconds < FAST_SECONDS else self._slow
        self._check_room(queue)
        return await self._finish(queue, work, disconnect)

    async def turn(self, work: Work[T], disconnect: Disconnect | None, is_first: bool) -> T:
        """Do a part of some slow work. Work that has begun is never refused."""
        if is_first:
            self._check_room(self._slow)
        return await self._finish(self._slow, work, disconnect)

    def _check_room(self, queue: ThreadPoolExecutor) -> None:
        if self._waiting[queue] >= self._max_queue:
            raise OverloadedError("the worker's queue is full; try again shortly")

    async def _finish(
        self, queue: ThreadPoolExecutor, work: Work[T], disconnect: Disconnect | None
    ) -> T:
        while not (done := await self._submit(queue, work, disconnect)):
            queue = self._slow
        return done[0]

    async def _submit(
        self, queue: ThreadPoolExecutor, work: Work[T], disconnect: Disconnect | None
    ) -> tuple[T] | None:
        stopped = Event()
        future = queue.submit(_advance, work, queue is self._slow, stopped)

        async def stop_on_disconnect() -> None:
            if disconnect:
                await disconnect()
                stopped.set()
                future.cancel()  # work that has begun keeps its place and memory until it stops

        watch = asyncio.create_task(stop_on_disconnect())
        self._waiting[queue] += 1
        self._depth.inc()
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if stopped.is_set():
                raise DisconnectedError("the client left") from None
            stopped.set()
            raise
        finally:
            watch.cancel()
            self._waiting[queue] -= 1
            self._depth.dec()


def _advance(work: Work[T], is_slow: bool, stopped: Event) -> tuple[T] | None:
    """Return the result, or None once the work has had its turn."""
    deadline = perf_counter() + FAST_SECONDS
    while not stopped.is_set():
        if not work.step(is_slow):
            return (work.finish(),)
        if (is_slow or perf_counter() > deadline) and not stopped.is_set():
            return None
    raise DisconnectedError("the client left")


def _lower_priority() -> None:
    # Only on Linux is niceness a thread's own, handed on to the threads that it starts.
    if sys.platform == "linux":
        os.nice(10)
