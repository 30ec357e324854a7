"""Spreads work over threads. Results never depend on how many there are."""

import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy as np

from eigendigits.arrays import Array
from eigendigits.errors import BadValueError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CHUNK = 128
"""Images that go through the steps together: few enough to stay in the CPU's cache."""

_this_thread = threading.local()


@cache
def core_count() -> int:
    """Return the cores that this process may use, a container's CPU quota included."""
    import joblib  # slow to import, and a lone image never asks

    return int(joblib.cpu_count())


def thread_count() -> int:
    """Return EIGENDIGITS_THREADS, or else the number of cores."""
    setting = os.environ.get("EIGENDIGITS_THREADS") or str(core_count())
    if not setting.isdecimal() or int(setting) < 1:
        raise BadValueError(f"EIGENDIGITS_THREADS is {setting!r}; expected a number from 1")
    return int(setting)


def map_threads(
    function: Callable[[Item], Outcome], items: Sequence[Item]
) -> Generator[Outcome, None, None]:
    """Yield `function(item)` in order. Calls made from inside one stay on its thread."""
    if len(items) < 2 or hasattr(_this_thread, "pooled") or (threads := thread_count()) == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_this_thread, "pooled", True))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the work inside on this thread, for a caller that is one of many workers already."""
    _this_thread.pooled = True
    try:
        yield
    finally:
        del _this_thread.pooled


def spans(count: int, size: int = CHUNK) -> list[slice]:
    """Cut range(count) into slices."""
    return [slice(start, start + size) for start in range(0, count, size)]


def map_rows(function: Callable[[Array], Array], rows: Array, size: int = CHUNK) -> Array:
    """Apply a function of rows a chunk at a time, so that its scratch memory stays small."""
    first = function(rows[:size])
    if len(rows) <= size:
        return first
    result = np.empty((len(rows), *first.shape[1:]), first.dtype)
    result[:size] = first

    def fill(span: slice) -> None:
        result[span] = function(rows[span])

    list(map_threads(fill, spans(len(rows), size)[1:]))
    return result


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from fighting our threads, and its sums in one order on any number of cores."""
    import scipy.linalg  # noqa: F401  # brings a BLAS of its own, which must be there to be capped
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield
