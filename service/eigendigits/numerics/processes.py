"""Spreads long work over processes. Threads gain less, since they share the interpreter's lock."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import closing, contextmanager
from time import perf_counter
from typing import Any, TypeVar

from eigendigits.errors import EigenDigitsError
from eigendigits.numerics.threads import map_threads, one_thread, thread_count

Outcome = TypeVar("Outcome")

_SECONDS_A_PROCESS = 2  # of work, for which it pays to start one
_IN_HAND = 3  # items of each other process, so that it has work while this one is busy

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
    """Yield `work(item)` in order. `work` is pickled once, with all that it holds.

    This process is one of the `count`: while it waits, it takes the next item itself.
    """
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(count - 1, context, _start, (pickle.dumps(work),))
    waiting, sent, own = deque(enumerate(items)), dict[int, Future[Outcome]](), {}

    def keep_busy() -> None:
        while waiting and sum(not f.done() for f in sent.values()) < _IN_HAND * (count - 1):
            n, item = waiting.popleft()
            with _interrupts_held():
                sent[n] = pool.submit(_run, item)

    try:
        for n in range(len(items)):
            keep_busy()
            while waiting and n in sent and not sent[n].done():
                later, item = waiting.popleft()
                with one_thread():
                    own[later] = work(item)
                keep_busy()
            yield own.pop(n) if n in own else sent.pop(n).result()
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
