"""Runs fitted steps and a classifier. Training and serving both come through here."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigendigits.arrays import Array, Floats, Pixels, as_rows
from eigendigits.classifiers import Classifier
from eigendigits.intake.ready import are_ready
from eigendigits.model.calibration import Decision, Evidence
from eigendigits.model.recipe import Recipe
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
    """Works on one image by replaying a first one's calls, in arrays that each thread keeps.

    What it returns is overwritten by the thread's next call.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, call = recipe, Recording()
        batch: Array = np.zeros((1, *recipe.size), np.uint8)
        self._image, loss = batch, None
        for step in recipe.steps:
            batch, loss = step.run(batch, call)
        rows = as_rows(batch)
        if not np.may_share_memory(rows, batch):
            call(np.copyto, rows.reshape(batch.shape), batch)
        scores, novelty, tied = recipe.classifier.run(rows, call)
        if loss is not None:
            call(np.add, novelty, loss, novelty := np.empty_like(novelty))
        self._evidence = Evidence(scores, novelty, np.zeros(1, bool) if tied is None else tied)
        self._weighing, self._checking, self._deciding = call, Recording(), Recording()
        is_ink = recipe.image.intake == "ink"
        self._is_ready = are_ready(self._image, self._checking) if is_ink else np.ones(1, bool)
        findings = np.zeros(1, np.uint8)
        self._decision = recipe.trust.decide(self._evidence, findings, call=self._deciding)

    def weigh(self, image: Pixels) -> Evidence:
        """Return what `weigh` would for this batch of one."""
        self._image[...] = image
        self._weighing.replay()
        return self._evidence

    def decide(self, image: Pixels) -> Decision | None:
        """Return the decision with no options, or None if the image needs the intake."""
        self._image[...] = image
        self._checking.replay()
        if not self._is_ready.item():
            return None
        self._weighing.replay()
        self._deciding.replay()
        return self._decision

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._recipe,)


def _through(steps: Sequence[Step], batch: Array) -> tuple[Array, Floats | None]:
    loss = None
    for step in steps:
        batch, loss = step.transform_with_loss(batch)
    return batch, loss
