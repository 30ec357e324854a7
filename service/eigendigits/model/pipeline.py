"""Runs fitted steps and a classifier. Training and serving both come through here."""

from collections.abc import Sequence

import numpy as np

from eigendigits.arrays import Array, Floats, as_rows
from eigendigits.classifiers import Classifier
from eigendigits.model.trust import Evidence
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


def _through(steps: Sequence[Step], batch: Array) -> tuple[Array, Floats | None]:
    loss = None
    for step in steps:
        batch, loss = step.transform_with_loss(batch)
    return batch, loss
