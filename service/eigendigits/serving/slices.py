"""Runs a batch a slice at a time, so that it can give way to others, or be stopped."""

from collections.abc import Callable
from time import perf_counter
from typing import Generic, TypeVar

from msgspec.structs import replace

from eigendigits.numerics.threads import thread_count
from eigendigits.serving.queues import Work
from eigendigits.serving.tasks import Inputs, Job, Outcome

T = TypeVar("T")

_GUESSED_SECONDS = 2e-3  # of a slice before any is timed; a picture can take 50 times its guess
_SLOW_SECONDS = 0.1  # of a slice on the slow queue, and so about how long a turn takes


class SlicedJob(Work[T], Generic[Outcome, T]):
    def __init__(self, job: Job[Outcome], write: Callable[[Outcome], T]) -> None:
        parts: list[Outcome] = []
        super().__init__(lambda: write(job.task.join(parts)))
        self._job, self._parts, self._start = job, parts, 0
        slices = max(1, job.cost.guessed / _GUESSED_SECONDS, job.cost.seconds / _SLOW_SECONDS)
        self._size = max(1, int(len(job.inputs) / slices))

    def step(self, is_slow: bool) -> bool:
        job, began = self._job, perf_counter()
        size = min(self._size, job.cost.largest_slice)
        span = slice(self._start, self._start + size)
        self._parts.append(run_slice(job, span))
        self._start = span.stop
        if is_slow:
            growth = min(2, _SLOW_SECONDS / (perf_counter() - began))
            self._size = max(thread_count(), round(size * growth))
        return span.stop < len(job.inputs)


def run_slice(job: Job[Outcome], span: slice) -> Outcome:
    return job.task.run(replace(job, inputs=_cut(job.inputs, span)))


def _cut(inputs: Inputs, span: slice) -> Inputs:
    if span.start == 0 and span.stop >= len(inputs):
        return inputs
    pictures = inputs.pictures._replace(items=inputs.pictures.items[span], first=span.start)
    return Inputs(pictures, weights=None if inputs.weights is None else inputs.weights[span])
