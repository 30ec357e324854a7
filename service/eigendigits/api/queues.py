"""Where work runs, so that a small request never waits behind a large one."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from prometheus_client import Gauge

from eigendigits.api.problems import OverloadedError

Outcome = TypeVar("Outcome")

INLINE_SECONDS = 1e-3
_BRIEF_SECONDS = 0.03


class Queues:
    """The event loop itself, a thread for brief work, and a thread of low priority for the rest."""

    def __init__(self, max_queue: int, depth: Gauge) -> None:
        self._brief = ThreadPoolExecutor(1, "brief")
        self._long = ThreadPoolExecutor(1, "long", initializer=_give_way)
        self._waiting = {self._brief: 0, self._long: 0}
        self._max_queue, self._depth = max_queue, depth

    async def run(self, seconds: float, work: Callable[[], Outcome]) -> Outcome:
        """Do work that should take about so long."""
        if seconds < INLINE_SECONDS:
            return work()
        queue = self._brief if seconds < _BRIEF_SECONDS else self._long
        if self._waiting[queue] >= self._max_queue:
            raise OverloadedError("the worker's queue is full; try again shortly")
        self._waiting[queue] += 1
        self._depth.inc()
        try:
            return await asyncio.get_running_loop().run_in_executor(queue, work)
        finally:
            self._waiting[queue] -= 1
            self._depth.dec()


def _give_way() -> None:
    # Only on Linux is niceness a thread's own, handed on to the threads that it starts.
    if sys.platform == "linux":
        os.nice(10)
