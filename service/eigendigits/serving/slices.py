"""Runs a batch a slice at a time, so that it can be stopped, or moved to the slow queue."""

from collections.abc import Callable
from time import perf_counter
from typing import Generic, TypeVar

from msgspec.structs import replace

from eigendigits.errors import EigenDigitsError
from eigendigits.intake.pictures import Pictures
from eigendigits.numerics.threads import thread_count
from eigendigits.serving.queues import Work
from eigendigits.serving.tasks import Inputs, Job, Outcome

T = TypeVar("T")

_GUESSED_SECONDS = 2e-3  # of a slice before any is timed; a picture can take 50 times its guess
_SLOW_SECONDS = 0.25  # of a slice on the slow queue, and so about how long stopping takes
_PICTURES_PER_THREAD = 32  # the intake gives a thread no fewer


class SlicedJob(Work[T], Generic[Outcome, T]):
    def __init__(self, job: Job[Outcome], write: Callable[[Outcome], T]) -> None:
        parts: list[Outcome] = []
        super().__init__(lambda: write(job.task.join(parts)))
        self._job, self._parts, self._start = job, parts, 0
        slices = max(1, job.cost.guessed / _GUESSED_SECONDS, job.cost.seconds / _SLOW_SECONDS)
        self._size = max(1, int(len(job.inputs) / slices))

    def step(self, is_slow: bool) -> bool:
        job, began = self._job, perf_counter()
        span = slice(self._start, self._start + self._size)
        self._parts.append(job.task.run(replace(job, inputs=_cut(job.inputs, span))))
        self._start = span.stop
        left = len(job.inputs) - span.stop
        if is_slow:
            growth = min(2, _SLOW_SECONDS / (perf_counter() - began))
            is_shared = left > _PICTURES_PER_THREAD and thread_count() > 1
            least = _PICTURES_PER_THREAD * thread_count() if is_shared else 1
            self._size = max(least, int(self._size * growth))
        return left > 0


class _SliceOfPictures(Pictures):
    """Its errors name a picture by its place in the whole batch."""

    whole: Pictures
    offset: int

    def blame(self, index: int, error: EigenDigitsError) -> EigenDigitsError:
        return self.whole.blame(self.offset + index, error)


def _cut(inputs: Inputs, span: slice) -> Inputs:
    if span.start == 0 and span.stop >= len(inputs):
        return inputs
    pictures = _SliceOfPictures(inputs.pictures.items[span])
    pictures.whole, pictures.offset = inputs.pictures, span.start
    return Inputs(pictures, weights=None if inputs.weights is None else inputs.weights[span])
