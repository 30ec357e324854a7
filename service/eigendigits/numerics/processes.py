"""Spreads long work over processes. Threads gain less, since they share the interpreter's lock."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing, contextmanager
from time import perf_counter
from typing import Any, TypeVar

from eigendigits.errors import EigenDigitsError
from eigendigits.numerics.threads import map_threads, one_thread, thread_count

Outcome = TypeVar("Outcome")

_SECONDS_A_PROCESS = 4  # of work, for which it pays to start one

_work: Callable[[int], Any]


def map_cores(
    work: Callable[[int], Outcome], items: Sequence[int]
) -> Generator[Outcome, None, None]:
    """Yield `work(item)` in order: on threads, until the rest proves long enough for processes."""
    processes = done = 0
    with closing(map_threads(work, items)) as outcomes:
        for done, outcome in enumerate(outcomes, 1):
            yield outcome
            if done <= (warming := thread_count()):  # the first ones also load the kernels
                start = perf_counter()
            elif done >= 3 * warming:
                left = (perf_counter() - start) / (done - warming) * (len(items) - done)
                if (processes := min(warming, int(left / _SECONDS_A_PROCESS))) > 1:
                    break
    if processes > 1:
        yield from map_processes(work, items[done:], processes)


def map_processes(
    work: Callable[[int], Outcome], items: Sequence[int], count: int
) -> Iterator[Outcome]:
    """Yield `work(item)` in order. `work` is pickled once, with all that it holds."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(count, context, _start, (pickle.dumps(work),))
    try:
        with _interrupts_held():
            outcomes = pool.map(_run, items)
        yield from outcomes
    except BrokenExecutor:
        raise EigenDigitsError(
            "a worker process was killed, perhaps for lack of memory; run again with a lower "
            "EIGENDIGITS_THREADS"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """The processes that start inside never see Ctrl-C. Their parent stops them."""
    if os.name != "posix":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(pickled: bytes) -> None:
    global _work
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _work = pickle.loads(pickled)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(item: int) -> Any:
    with one_thread():
        return _work(item)
