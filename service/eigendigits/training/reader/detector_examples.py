"""What the detector learns from: a composed picture, and the loss on it."""

from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from eigendigits.arrays import Floats, Pixels
from eigendigits.reading.locate import detector as detecting
from eigendigits.reading.locate.detector import (
    LIGHT,
    LOG_HEIGHT,
    OFFSET,
    SCORE,
    USUAL_HEIGHT,
    Detector,
)
from eigendigits.training.reader import paper, subjects
from eigendigits.training.reader.descent import Example
from eigendigits.training.reader.scenes import Written, compose, neighbours
from eigendigits.training.reader.texts import weighted
from eigendigits.training.reader.writing import Writer

_UNJUDGED = 1.3  # digits within this factor of the detector's range may be marked or not
# A lone digit is the hardest line to tell from clutter, and a lone 1 most of all.
_TO_DETECT = subjects.ON_A_LINE | {subjects.digit: 22, subjects.bars: 14, subjects.ringed: 7}
_EDGE_SHARE = 0.08
_LEAST_WIDTH = 0.5  # digit heights that are marked, however narrow the writing is


def detector_example(detector: Detector, writer: Writer, rng: Generator) -> Example:
    """From afar, the edge of a page looks much like a 1."""
    grey, lines = (paper.page_edge(rng), []) if rng.random() < _EDGE_SHARE else _scene(writer, rng)
    image = detecting.features(np.ascontiguousarray(grey))
    return Example(image, partial(_loss, lines, detector.stride, len(image)))


def _scene(writer: Writer, rng: Generator) -> tuple[Pixels, list[Written]]:
    least, most = detecting.LEAST_HEIGHT, detecting.MOST_HEIGHT
    # A search begins at scales where writing is far too small, and only its surroundings show.
    ranges = (least / 1.05, most * 1.05), (least / 4, least), (most, 2.2 * most)
    height = np.exp(rng.uniform(*np.log(ranges[rng.choice(3, p=(0.68, 0.26, 0.06))])))
    # Most scales that are searched have been shrunk, which averages grain and patterns away.
    factor = 2 if rng.random() < 0.5 and height < most else 1
    down, across = (30, 36) if rng.random() < 0.5 else (max(0.5 * height, 8), max(height, 10))
    room = factor * (down + 4), factor * (across + 4)
    main = weighted(rng, _TO_DETECT)(writer, writer.hand(rng), rng)
    others = neighbours(writer, 0.2 if len(main.symbols) > 2 else 0.05, rng)
    picture, lines = compose([main, *others], factor * height, room, rng, empty=0.1)
    lines = [
        w._replace(line=w.line.scaled(1 / factor), boxes=w.boxes / factor)
        for w in lines
        if w.symbols
    ]
    return np.asarray(picture.reduce(factor)), lines


def _loss(
    lines: list[Written], stride: tuple[int, int], rows: int, outputs: Floats
) -> tuple[float, Floats]:
    """Cross-entropy for the score and polarity; absolute error for the centre and height."""
    y, x = ((np.arange(n) + 0.5) * step for n, step in zip(outputs.shape, stride, strict=False))
    wanted = np.zeros((*outputs.shape[:2], 4), np.float32)
    judged = np.ones(outputs.shape[:2], bool)
    for line, _, boxes in lines:
        offset = np.interp(x, line.x, line.y) - y[:, None]
        widening = max(_LEAST_WIDTH - line.length, 0) * line.height / 2
        beside = np.maximum(line.x[0] - x, x - line.x[-1]) - widening
        reach = max(0.25 * line.height, stride[0] / 2)
        excess = max(detecting.LEAST_HEIGHT / line.height, line.height / detecting.MOST_HEIGHT)
        if excess < _UNJUDGED and 0 < line.y.mean() < rows:
            judged &= (
                (abs(offset) > 1.6 * reach)
                | ((beside > stride[1]) & (x < line.x[0]))
                | (x > boxes[:, 2].max() + widening + stride[1])
            )
            whole = 0.2 * line.height < line.y.mean() < rows - 0.2 * line.height
            if excess < 1.05 and whole:
                core = (abs(offset) <= reach) & (beside < stride[1] / 2)
                wanted[core] = 1, line.light, 0, np.log(line.height / USUAL_HEIGHT)
                wanted[core, OFFSET] = offset[core] / USUAL_HEIGHT
    core = wanted[..., SCORE] > 0
    errors = outputs[..., :4] - wanted
    errors[..., [SCORE, LIGHT]] = expit(outputs[..., [SCORE, LIGHT]]) - wanted[..., [SCORE, LIGHT]]
    errors[..., [OFFSET, LOG_HEIGHT]] = (10 * errors[..., [OFFSET, LOG_HEIGHT]]).clip(-1, 1)
    errors[..., SCORE] *= judged | core
    errors[..., LIGHT:] *= core[..., None]
    gradient = np.zeros_like(outputs)
    gradient[..., :4] = errors / np.sqrt(core.sum() + 4)  # a lone digit matters nearly as much
    return float(np.square(gradient).sum()), gradient
