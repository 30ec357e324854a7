"""Runs fitted steps and a classifier. Training and serving both come through here."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigendigits.arrays import Array, Floats, Pixels, Size, as_rows
from eigendigits.classifiers import Classifier
from eigendigits.model.calibration import Evidence
from eigendigits.numerics.calls import Recording
from eigendigits.numerics.threads import CHUNK, map_rows, map_threads, spans
from eigendigits.steps import Step


def transform(steps: Sequence[Step], batch: Array) -> Array:
    """Take a batch through the steps, a chunk at a time."""
    return map_rows(lambda chunk: _through(steps, chunk)[0], batch) if steps else batch


def features(steps: Sequence[Step], batch: Array) -> Floats:
    """Return what the classifier compares, one row an image."""
    return as_rows(transform(steps, batch))


def weigh(steps: Sequence[Step], classifier: Classifier, batch: Array) -> Evidence:
    """Return each image's class scores, and how far it is from all that is known."""
    if len(batch) > CHUNK:
        chunks = map_threads(lambda span: weigh(steps, classifier, batch[span]), spans(len(batch)))
        return Evidence(*map(np.concatenate, zip(*chunks, strict=True)))
    batch, loss = _through(steps, batch)
    scores, distance, tied = classifier.judge(as_rows(batch))
    novelty = distance if loss is None else distance + loss
    return Evidence(scores, novelty, np.zeros(len(batch), bool) if tied is None else tied)


class LonePipeline(threading.local):
    """Weighs one image by replaying a first one's calls, in arrays that each thread keeps."""

    def __init__(self, steps: Sequence[Step], classifier: Classifier, size: Size) -> None:
        self._parts, self._call = (steps, classifier, size), Recording()
        batch: Array = np.zeros((1, *size), np.uint8)
        self._image, loss = batch, None
        for step in steps:
            batch, loss = step.run(batch, self._call)
        rows = as_rows(batch)
        if not np.may_share_memory(rows, batch):
            self._call(np.copyto, rows.reshape(batch.shape), batch)
        scores, novelty, tied = classifier.run(rows, self._call)
        if loss is not None:
            self._call(np.add, novelty, loss, novelty)
        self._evidence = Evidence(scores, novelty, np.zeros(1, bool) if tied is None else tied)

    def weigh(self, image: Pixels) -> Evidence:
        """Return what `weigh` would for this batch of one. The thread's next call overwrites it."""
        self._image[...] = image
        self._call.replay()
        return self._evidence

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._parts


def _through(steps: Sequence[Step], batch: Array) -> tuple[Array, Floats | None]:
    loss = None
    for step in steps:
        batch, loss = step.transform_with_loss(batch)
    return batch, loss
