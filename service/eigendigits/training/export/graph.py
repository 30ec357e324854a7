"""A digit model's way from images to labels and confidences, as a graph."""

from functools import partial

import numpy as np

from eigendigits.arrays import Size
from eigendigits.intake.ready import NOISE_COVER, NOISE_STEPS
from eigendigits.model.fitted import Model
from eigendigits.model.recipe import Recipe
from eigendigits.symbolic.functions import loop, take, where
from eigendigits.symbolic.tensor import Graph, Tensor, op, trace

_CHUNK = 128  # images at a time, so that a large batch takes little more memory than a small one

# Wider than the intake's own bounds, since a caller's framing will not be quite the same as ours.
_INK, _BRIGHT = 32.0, 128.0  # grey levels: from which a pixel counts, and that one must reach
_LEAST_SPAN, _MOST_SPAN, _OFF_CENTRE = 0.55, 0.9, 0.06  # as shares of the image's sides


def record(model: Model) -> Graph:
    return trace(partial(_answer, model), 1)


def _answer(model: Model, images: Tensor) -> list[Tensor]:
    def append(turn: Tensor, *so_far: Tensor) -> list[Tensor]:
        start = turn[None] * _CHUNK
        answers = _decide(model.recipe, op("Slice", images, start, start + _CHUNK).astype(float))
        return [op("Concat", *pair, axis=0) for pair in zip(so_far, answers, strict=True)]

    chunks = (images.length() + (_CHUNK - 1)) / _CHUNK
    choice, confidence = loop(chunks, append, np.empty(0, np.int64), np.empty(0))
    return [take(np.array([*model.classes, ""], object), choice), confidence]


def _decide(recipe: Recipe, images: Tensor) -> tuple[Tensor, Tensor]:
    """A blank's choice is −1. Its confidence is 0, since NaN would pass for not being low."""
    batch, loss = images, None
    for step in recipe.steps:
        batch, loss = step.export_with_loss(batch)
    scores, distance = recipe.classifier.export(batch.as_rows())
    confidence = recipe.trust.export(scores, distance if loss is None else distance + loss)
    if recipe.image.intake == "ink":
        confidence = where(_looks_ready(images, recipe.size), confidence, 0.0)
    blank = images.min(1, 2).equals(images.max(1, 2))
    return where(blank, -1, scores.argmax(1)), where(blank, 0.0, confidence)


def _looks_ready(images: Tensor, size: Size) -> Tensor:
    """Stand in for the intake, without which a model can be sure of noise or of a speck."""
    spans, offsets = [], []
    for side, other_axis in zip(size, (2, 1), strict=True):
        places = np.arange(side) / side - 0.5
        inked, masses = images.max(other_axis) >= _INK, images.sum(other_axis)
        spans.append(
            where(inked, places + 1 / side, -1.0).max(1) - where(inked, places, 1.0).min(1)
        )
        offsets.append(abs((masses * places).sum(1)) / masses.sum(1))
    span, centred = op("Max", *spans), op("Max", *offsets) < _OFF_CENTRE
    box, rows = spans[0] * spans[1] * float(size[0] * size[1]), spans[0] * float(size[0])
    has_paper = (images > 0.0).astype(float).sum(1, 2) < NOISE_COVER * box
    is_smooth = abs(images[:, :, 1:] - images[:, :, :-1]).sum(1, 2) < NOISE_STEPS * 255 * rows
    fits = (span > _LEAST_SPAN) & (span < _MOST_SPAN) & centred
    return (images.max(1, 2) >= _BRIGHT) & fits & (has_paper | is_smooth)
